#pragma once

#include "core/base/arena.hpp"
#include "core/base/hash.hpp"

namespace iogauge {

// Values by handle or number. A hash trie grows without ever moving or dropping a node, so it needs no lock.
// MPI libraries use freed handles again, which bounds its size.
template <class T>
class HandleMap {
public:
    IOGAUGE_INLINE T* find(uint64_t key) {
        Node* node = place_of(key).node;
        return node ? &node->value : nullptr;
    }

    // A new value is zero. Null when out of memory.
    IOGAUGE_INLINE T* find_or_add(uint64_t key, Arena& arena) {
        T* value = find(key);
        return value ? value : add(key, arena);
    }

private:
    static constexpr int root_bits = 6;
    static constexpr int child_bits = 2;

    struct Node {
        uint64_t key = 0;
        T value{};
        Node* children[1 << child_bits] = {};
    };
    struct Place {
        Node** link;
        Node* node; // null if the key is absent
    };

    IOGAUGE_INLINE Place place_of(uint64_t key) {
        const uint64_t hash = key * hash_multiplier;
        Node** link = &roots_[hash >> (64 - root_bits)];
        for (uint64_t bits = hash << root_bits;; bits <<= child_bits) {
            Node* node = load(*link);
            if (!node || node->key == key) [[likely]]
                return {link, node};
            link = &node->children[bits >> (64 - child_bits)];
        }
    }

    IOGAUGE_COLD T* add(uint64_t key, Arena& arena) {
        Node* created = arena.make<Node>();
        if (!created)
            return nullptr;
        created->key = key;
        for (;;) {
            const Place place = place_of(key);
            if (place.node)
                return &place.node->value;
            replace_if(*place.link, nullptr, created);
        }
    }

    Node* roots_[1 << root_bits] = {};
};

} // namespace iogauge
