"""Tables as aligned text. No cell is ever cut short or read as markup."""

from collections.abc import Iterable

from rich.cells import cell_len

from gampo.daemon.escaping import printable
from gampo.daemon.report.tables import Table

GAP = "  "


def _render(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["─" * width for width in widths])
    lines = [printable(table.title)] if table.title else []
    for name, *figures in rows:
        padded = (
            " " * (width - cell_len(cell)) + cell for cell, width in zip(figures, widths[1:], strict=True)
        )
        lines.append(GAP.join([name + " " * (widths[0] - cell_len(name)), *padded]))
    return "\n".join(lines)


def render_text(description: str, tables: Iterable[Table]) -> str:
    return "\n\n".join([description, *map(_render, tables)])
