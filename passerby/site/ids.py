"""Person ids. They are digests, so that they need no counter and tell nothing of other cameras."""

import hashlib

ID_BYTES = 5  # so that an id is exact as a number in JavaScript and in a spreadsheet


def person_id(salt: str, *identity: object) -> int:
    digest = hashlib.blake2s(repr((salt, identity)).encode(), digest_size=ID_BYTES).digest()
    return int.from_bytes(digest) + 1
