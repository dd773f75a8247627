"""Finds the text of an HTML page that a reader cannot see."""

import re
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode


class Look(NamedTuple):
    """What an element declares or inherits. None leaves it to the parent."""

    removed: bool | None = None  # No descendant can undo this one.
    invisible: bool | None = None
    tiny: bool | None = None
    white: bool | None = None
    backed: bool | None = None  # By something other than white.

    def within(self, parent: "Look") -> "Look":
        own = self._replace(removed=self.removed or parent.removed)
        return Look(
            *(inherited if value is None else value for value, inherited in zip(own, parent, strict=True))
        )

    def hides(self) -> bool:
        return bool(self.removed or self.invisible or self.tiny or (self.white and not self.backed))


_PLAIN = Look()
_MAX_STYLE_CHARS = 2_000
_MAX_SHEET_RULES = 64
_SMALLEST_LEGIBLE_PX = 3
_FAINTEST_LEGIBLE_OPACITY = 0.05
_OFF_SCREEN_PX = -500
_PX_PER_UNIT = {"": 1, "px": 1, "pt": 4 / 3, "rem": 16, "em": 16, "%": 0.16}

_SUSPECTS = '[hidden],[style],font[color*="fff" i],font[color="white" i]'
_LENGTH = re.compile(r"(-?(?:\d+\.?\d*|\.\d+))([a-z%]*)", re.A)
_WHITE = re.compile(r"white|#?fff|#?f[a-f]f[a-f]f[a-f]|rgba?\( ?25\d[, ]+25\d[, ]+25\d(?:[, ]+1)? ?\)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.S)
_SIMPLE_SELECTOR = re.compile(r"(?:[a-z][a-z0-9]*)?(?:[.#][a-z_][\w-]*)?", re.I | re.A)


def _pixels(value: str | None) -> float | None:
    length = value and _LENGTH.match(value)
    return float(length[1]) * _PX_PER_UNIT.get(length[2], 16) if length else None


def _is_tiny(size: str | None) -> bool | None:
    if size in (None, "inherit", "unset", "smaller", "larger"):
        return None
    pixels = _pixels(size)
    if pixels is not None and pixels < _SMALLEST_LEGIBLE_PX:
        return True
    # A multiple of the parent's size is as tiny as the parent.
    return None if re.search(r"(?:\dem|%)$", size or "") else False


@lru_cache(maxsize=1024)
def _declared(style: str) -> Look:
    pairs = (rule.partition(":") for rule in _COMMENT.sub("", style.lower()).split(";"))
    rules = {name.strip(): value.partition("!")[0].strip() for name, _, value in pairs}
    opacity = _pixels(rules.get("opacity"))
    clipped = rules.get("overflow") == "hidden" and any(
        _pixels(rules.get(side)) == 0 for side in ("height", "max-height", "width", "max-width")
    )
    off_screen = any(
        (_pixels(rules.get(side)) or 0) <= _OFF_SCREEN_PX
        for side in ("left", "top", "text-indent", "margin-left")
    )
    faint = opacity is not None and opacity < _FAINTEST_LEGIBLE_OPACITY
    colour = rules.get("color")
    background = rules.get("background-image") or rules.get("background-color") or rules.get("background")
    return Look(
        removed=rules.get("display") == "none" or clipped or off_screen or faint or None,
        invisible=colour == "transparent"
        or {"hidden": True, "collapse": True, "visible": False}.get(rules.get("visibility", "")),
        tiny=_is_tiny(rules.get("font-size") or rules.get("font", "").partition("/")[0] or None),
        white=bool(_WHITE.fullmatch(colour)) if colour else None,
        backed=None
        if background in (None, "none", "transparent")
        else not _WHITE.fullmatch(background or ""),
    )


def _sheet_looks(page: LexborHTMLParser, sheet: str) -> dict[int, Look]:
    """Applies a style sheet's simple hiding rules. Those inside @media hold only sometimes, so not those."""
    looks: dict[int, Look] = {}
    depth = applied = 0
    for block in _COMMENT.sub("", sheet).split("}"):
        *openers, style = block.split("{")
        if depth == 0 and len(openers) == 1 and (look := _declared(style[:_MAX_STYLE_CHARS])).hides():
            for selector in map(str.strip, openers[0].split(",")):
                if selector and applied < _MAX_SHEET_RULES and _SIMPLE_SELECTOR.fullmatch(selector):
                    applied += 1
                    looks.update((node.mem_id, look) for node in page.css(selector))
        depth = max(0, depth + len(openers) - 1)
    return looks


class _Cascade:
    def __init__(self, page: LexborHTMLParser, sheet: str) -> None:
        self.from_sheet = _sheet_looks(page, sheet) if sheet else {}
        # A sheet's backgrounds are not traced, so white text may well be legible.
        self._page_look = Look(backed="background" in sheet.lower())
        self._known: dict[int, Look] = {}

    def own(self, node: LexborNode) -> Look:
        attributes = node.attributes
        look = self.from_sheet.get(node.mem_id, _PLAIN)
        if "hidden" in attributes:
            look = look._replace(removed=True)
        if colour := attributes.get("color"):
            look = look._replace(white=bool(_WHITE.fullmatch(colour.lower())))
        if background := attributes.get("background") or attributes.get("bgcolor"):
            look = look._replace(backed=not _WHITE.fullmatch(background.lower()))
        if attributes.get("size"):
            look = look._replace(tiny=False)
        if style := attributes.get("style"):
            declared = _declared(style[:_MAX_STYLE_CHARS])
            look = declared if look is _PLAIN else declared.within(look)
        return look

    def inherited(self, node: LexborNode | None) -> Look:
        unknown = []
        while node is not None and node.is_element_node and node.mem_id not in self._known:
            unknown.append(node)
            node = node.parent
        look = self._known.get(node.mem_id, self._page_look) if node is not None else self._page_look
        for element in reversed(unknown):
            own = self.own(element)
            self._known[element.mem_id] = look = look if own is _PLAIN else own.within(look)
        return look


def take_hidden_text(page: LexborHTMLParser, sheet: str) -> str:
    """Removes the text that cannot be seen from the page, and returns it."""
    cascade = _Cascade(page, sheet)
    seen: set[int] = set()
    hidden = []
    for suspect in page.css("*" if cascade.from_sheet else _SUSPECTS):
        if suspect.mem_id in seen or not cascade.own(suspect).hides():
            continue
        for node in suspect.traverse(include_text=True):
            seen.add(node.mem_id)
            if node.is_text_node and not node.is_empty_text_node and cascade.inherited(node.parent).hides():
                hidden.append(node)
    text = " ".join([node.text_content or "" for node in hidden])
    for node in hidden:
        node.decompose()
    return text
