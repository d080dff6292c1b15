"""Some rows of the table as an SVG of bars. It has no background, and its colours read on white and on black."""

from html import escape

from benchmarks.peers import calls, memory, writes
from benchmarks.peers.ours import Gateway
from benchmarks.peers.results import Row, Rows

_TITLES = (calls.COLD, writes.CLEAN, calls.REFERENCES, memory.TOTAL)
_INK, _OURS, _OTHERS, _WRONG = "#767d86", "#2f81f7", "#9198a1", "#e5534b"
_WIDTH, _NAMES, _BAR, _LINE, _TOP = 400, 76, 240, 18, 34


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style and " " + style}>{escape(text)}</text>'


def _panel(x: int, y: int, title: str, row: Row) -> list[str]:
    """Each panel has a scale of its own, from zero. Work that was not done right gets words and no bar."""
    longest = max(cell.cost or 0 for cell in row.values())
    parts = [_text(x, y, title, 'font-weight="bold"')]
    for number, (name, cell) in enumerate(row.items(), 1):
        left, base, ours = x + _NAMES, y + number * _LINE + 2, name == Gateway.name
        style = f'fill="{_OURS}" font-weight="bold"' if ours else ""
        parts.append(_text(x, base, name, style))
        if cell.cost is None:
            parts.append(_text(left, base, cell.text, f'fill="{_WRONG}" font-style="italic"'))
            continue
        length, fill = max(1.5, _BAR * cell.cost / longest), _OURS if ours else _OTHERS
        parts.append(f'<rect x="{left}" y="{base - 11}" width="{length:.1f}" height="13" fill="{fill}"/>')
        parts.append(_text(left + length + 6, base, cell.text, style))
    return parts


def chart(projects: dict[str, Rows]) -> str:
    """A column for each project."""
    step = (max(len(row) for rows in projects.values() for row in rows.values()) + 2) * _LINE
    width, height = _WIDTH * len(projects), _TOP + step * len(_TITLES) + 14
    parts = ["<title>The gateway beside its peers</title>"]
    for column, (project, rows) in enumerate(projects.items()):
        x = 8 + column * _WIDTH
        parts.append(_text(x, 20, project, 'font-size="16" font-weight="bold"'))
        for number, title in enumerate(_TITLES):
            parts += _panel(x, _TOP + 14 + number * step, title, rows[title])
    parts.append(_text(8, height - 6, 'Shorter is better. "direct" is the language server with no bridge.'))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="{_INK}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
