// The rules for one-sided and collective calls, whose bytes are known when they return.
#include "library/intercept/mpi/rules.hpp"

namespace iogauge::intercept::mpi {
namespace {

// A process's roles in a collective call with a root. In an intracommunicator the root is also a member; in an
// intercommunicator the other processes of the root's group have neither role.
struct Roles {
    bool is_root;
    bool is_member;
};

Roles roles_in(const CommunicatorShape& shape, int root) {
    if (shape.is_inter)
        return {root == back_end.root, root >= 0};
    return {root == shape.rank, true};
}

// Counts a Gather if `of_member` is `writing`, and a Scatter otherwise.
void count_rooted(const Call& call, Direction of_member, Word own_address, Buffer own, const Blocks& all, int root,
                  Handle comm) {
    const CommunicatorShape shape = shape_of(comm);
    const Roles roles = roles_in(shape, root);
    if (roles.is_member)
        call.moved(of_member,
                   roles.is_root && own_address == back_end.in_place ? all.bytes_of(shape.rank) : own.bytes());
    if (roles.is_root)
        call.moved(of_member == writing ? reading : writing, all.bytes_of_first(shape.peers));
}

} // namespace

void one_sided(Call& call, int target_rank, Buffer sent, Buffer received) {
    if (!call.make() || target_rank == back_end.proc_null)
        return;
    call.moved(writing, sent.bytes());
    call.moved(reading, received.bytes());
}

Buffer operand(Handle op, Buffer buffer) {
    return op == back_end.no_op ? Buffer{} : buffer;
}

void broadcast(Call& call, Buffer buffer, int root, Handle comm) {
    if (!call.make())
        return;
    if (const Roles roles = roles_in(shape_of(comm), root); roles.is_root || roles.is_member)
        call.moved(roles.is_root ? writing : reading, buffer.bytes());
}

void reduce(Call& call, Buffer buffer, int root, Handle comm) {
    if (!call.make())
        return;
    const Roles roles = roles_in(shape_of(comm), root);
    call.moved(writing, roles.is_member ? buffer.bytes() : 0);
    call.moved(reading, roles.is_root ? buffer.bytes() : 0);
}

void reduce_to_all(Call& call, Buffer buffer) {
    if (!call.make())
        return;
    for (const Direction direction : directions)
        call.moved(direction, buffer.bytes());
}

void exclusive_scan(Call& call, Buffer buffer, Handle comm) {
    if (!call.make())
        return;
    call.moved(writing, buffer.bytes());
    call.moved(reading, shape_of(comm).rank != 0 ? buffer.bytes() : 0);
}

void reduce_scatter(Call& call, const Blocks& blocks, Handle comm) {
    if (!call.make())
        return;
    const CommunicatorShape shape = shape_of(comm);
    call.moved(writing, blocks.bytes_of_first(shape.size)); // the counts describe the local group
    call.moved(reading, blocks.bytes_of(shape.rank));
}

void gather(Call& call, Word sendbuf, Buffer sent, const Blocks& received, int root, Handle comm) {
    if (call.make())
        count_rooted(call, writing, sendbuf, sent, received, root, comm);
}

void scatter(Call& call, const Blocks& sent, Word recvbuf, Buffer received, int root, Handle comm) {
    if (call.make())
        count_rooted(call, reading, recvbuf, received, sent, root, comm);
}

void gather_to_all(Call& call, Word sendbuf, Buffer sent, const Blocks& received, Handle comm) {
    if (!call.make())
        return;
    const CommunicatorShape shape = shape_of(comm);
    call.moved(writing, sendbuf == back_end.in_place ? received.bytes_of(shape.rank) : sent.bytes());
    call.moved(reading, received.bytes_of_first(shape.peers));
}

void all_to_all(Call& call, Word sendbuf, const Blocks& sent, const Blocks& received, Handle comm) {
    if (!call.make())
        return;
    const int peers = shape_of(comm).peers;
    call.moved(writing, (sendbuf == back_end.in_place ? received : sent).bytes_of_first(peers));
    call.moved(reading, received.bytes_of_first(peers));
}

void with_neighbours(Call& call, const Blocks& sent, const Blocks& received, Handle comm) {
    if (!call.make())
        return;
    const Neighbours neighbours = neighbours_of(comm);
    call.moved(writing, sent.bytes_of_first(neighbours.destinations, neighbours.absent));
    call.moved(reading, received.bytes_of_first(neighbours.sources, neighbours.absent));
}

} // namespace iogauge::intercept::mpi
