"""Writes a bundle from the layout in docs/saved-profiles.md."""

from support.proto import Frame, Location, Mapping, Profile, Sample, message, varint

BUNDLE = 1980
EM_X86_64 = 62


def packed(*numbers):
    return b"".join(map(varint, numbers))


def handmade_bundle(version=1, locations=1, **changes):
    """One function of three instructions on two lines. Each keyword replaces the records of one kind."""
    code = bytes.fromhex("90 e8fb0f0000 c3")
    records = {
        "strings": [b"work", b"app.c", b"/srv/app", b"other", b"alias"],
        "sources": [message((1, 2), (4, b"first\nsecond\n"))],
        "binaries": [message((1, 3), (2, 3), (3, EM_X86_64), (5, 8))],
        "frames": [message((1, 1), (3, 2), (4, line)) for line in (1, 2)],
        "excerpts": [
            message((1, 1), (2, 0x1000), (3, 1), (5, code), (6, packed(5)), (7, packed(6, 0)))
            + message((8, packed(0x2001, 1, 4)), (9, packed(0, 1, 1, 2)))
        ],
        "sites": [message((1, 1))],
    } | changes
    fields = [(number, record) for number, kind in enumerate(records.values(), 3) for record in kind]
    place = Location((Frame("work", "app.c", 1),), 0x1000, Mapping("/srv/app", 0x1000, 0x3000, has_functions=True))
    return Profile([Sample([place], [1])]).encode() + message((BUNDLE, message((1, version), (2, locations), *fields)))
