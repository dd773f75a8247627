"""Keeps users' text harmless on a terminal."""


def printable(text: str) -> str:
    """Escapes whatever a terminal would act on, or that would start a new line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
