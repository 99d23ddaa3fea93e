"""Small charts as SVG, which need no script."""

from collections.abc import Sequence
from html import escape

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 520, 190, 46, 14, 26, 24


def chart(
    title: str, labels: Sequence[str], values: Sequence[float | None], share: bool = False, aim: float | None = None
) -> str:
    """Shares are drawn as a line from 0 to 100%, and counts as bars."""
    known = [value for value in values if value is not None]
    low, high = (0, 1) if share else (min([0, *known]), max([1, *known]))
    step = (WIDTH - LEFT - RIGHT) / max(len(labels), 1)

    def x(place: float) -> float:
        return round(LEFT + step * (place + 0.5), 1)

    def y(value: float) -> float:
        return round(TOP + (HEIGHT - TOP - BOTTOM) * (high - value) / (high - low), 1)

    def shown(value: float) -> str:
        return f"{value:.0%}" if share else f"{value / 1000:.3g}k" if abs(value) >= 1000 else f"{value:.0f}"

    def text(left: float, top: float, words: str, anchor: str = "middle") -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}" fill="#667085">{escape(words)}</text>'

    parts = [f'<text x="0" y="13" font-size="13" font-weight="600" fill="#1d2939">{escape(title)}</text>']
    for level in dict.fromkeys((low, (low + high) / 2 if share or high > 1 else high, high)):
        parts += [
            f'<path d="M{LEFT} {y(level)}H{WIDTH - RIGHT}" stroke="#e4e7ec"/>',
            text(LEFT - 6, y(level) + 4, shown(level), "end"),
        ]
    if aim is not None:
        parts += [
            f'<path d="M{LEFT} {y(aim)}H{WIDTH - RIGHT}" stroke="#98a2b3" stroke-dasharray="4 4"/>',
            text(WIDTH - RIGHT, 13, f"dashed: aim of {shown(aim)}", "end"),
        ]
    points = [(place, value) for place, value in enumerate(values) if value is not None]
    if share and points:
        line = " ".join(f"{x(place)},{y(value)}" for place, value in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="#1f6feb" stroke-width="2"/>')
    for place, value in points:
        tip, bar = f"<title>{escape(labels[place])}: {shown(value)}</title>", min(step * 0.7, 28)
        if share:
            parts.append(f'<circle cx="{x(place)}" cy="{y(value)}" r="3" fill="#1f6feb">{tip}</circle>')
        else:
            box = (
                f'x="{x(place) - bar / 2:.1f}" y="{min(y(value), y(0))}" width="{bar:.1f}" '
                f'height="{abs(y(value) - y(0)):.1f}"'
            )
            parts.append(f'<rect {box} rx="2" fill="#1f6feb">{tip}</rect>')
    parts += [text(x(place), HEIGHT - 6, labels[place]) for place in range(0, len(labels), len(labels) // 7 + 1)]
    if not points or not (share or any(values)):
        parts.append(text(WIDTH / 2, HEIGHT / 2 - 14, "Nothing yet"))
    head = (
        f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="system-ui, '
        f'sans-serif" font-size="11"'
    )
    return f'<svg {head} role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'


def stacked(charts: Sequence[str]) -> str:
    """Several charts as one SVG file."""
    size = f'width="{WIDTH}" height="{HEIGHT}"'
    inner = "".join(
        svg.replace("<svg ", f'<svg x="12" y="{12 + n * (HEIGHT + 16)}" {size} ', 1) for n, svg in enumerate(charts)
    )
    box = f'viewBox="0 0 {WIDTH + 24} {len(charts) * (HEIGHT + 16) + 12}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {box}><rect width="100%" height="100%" fill="white"/>{inner}</svg>\n'
    )
