"""Whatever is derived from a message's text is of use only to a release with the same version."""

# Raise it with any change to the documents that readers make, to terms, or to what a contribution means.
TOKENISER_VERSION = 3


def version_of(contribution: bytes) -> int:
    return contribution[0] if contribution else 0
