"""Builds values of the attribute lustre.lov, from the structs of Lustre's lustre_user.h."""

import struct

V1, V3, COMPOSITE, FOREIGN = 0x0BD10BD0, 0x0BD30BD0, 0x0BD60BD0, 0x0BD70BD0
RAID0, MDT, OVERSTRIPING, HOLE, RELEASED = 0x1, 0x100, 0x200, 0x40000000, 0x80000000
STALE, INIT, EXTENSION = 0x1, 0x10, 0x40
EOF = 2**64 - 1


def plain(size, targets=(), count=None, pool=None, pattern=RAID0, order="<"):
    """This is a struct lov_user_md_v1, or with a pool a lov_user_md_v3. A target of None is an object that was lost."""
    count = len(targets) if count is None else count
    head = struct.pack(f"{order}2I2QI2H", V1 if pool is None else V3, pattern, 11, 22, size, count, 0xFFFF)
    objects = (bytes(24) if index is None else struct.pack(f"{order}2Q2I", 33, 44, 55, index) for index in targets)
    return head + (b"" if pool is None else struct.pack("16s", pool)) + b"".join(objects)


def foreign(order="<"):
    return struct.pack(f"{order}4I", FOREIGN, 4, 0xDA05, 0) + b"uuid"


def composite(*components, order="<"):
    """Each component has a mirror, flags, a start, an end and its striping."""
    offset = 32 + 48 * len(components)
    entries = b""
    for number, (mirror, flags, start, end, striping) in enumerate(components, 1):
        fields = (mirror << 16 | number, flags, start, end, offset, len(striping), 66, 77)
        entries += struct.pack(f"{order}2I2Q3IQ4x", *fields)
        offset += len(striping)
    head = struct.pack(f"{order}3I3H14x", COMPOSITE, offset, 88, 0, len(components), 0)
    return head + entries + b"".join(component[-1] for component in components)
