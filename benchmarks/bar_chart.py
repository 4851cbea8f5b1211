"""Groups of horizontal bars as SVG. Each group has a scale of its own."""

from html import escape

LABELS, BARS, VALUES, LINE = 220, 340, 90, 22


def bar_chart(title, groups):
    """`groups` maps a heading to its bars, each `(label, value, the value in words)`."""
    shapes, top = [], 30
    for heading, bars in groups.items():
        shapes.append(f'<text x="10" y="{top + 22}" font-weight="bold">{escape(heading)}</text>')
        top += 30
        longest = max(value for _, value, _ in bars) or 1
        for label, value, words in bars:
            length = BARS * value / longest
            fill = "#4c8dd6" if label.startswith(("react-loop", "ours")) else "#b3bac4"
            shapes += [
                f'<text x="{LABELS - 8}" y="{top + 13}" text-anchor="end">{escape(label)}</text>',
                f'<rect x="{LABELS}" y="{top}" width="{length:.1f}" height="17" fill="{fill}"/>',
                f'<text x="{LABELS + length + 6:.1f}" y="{top + 13}">{escape(words)}</text>',
            ]
            top += LINE
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" font-family="sans-serif" font-size="13" '
        f'width="{LABELS + BARS + VALUES}" height="{top + 10}">\n<title>{escape(title)}</title>\n'
        f'<rect width="100%" height="100%" fill="white"/>\n'
        f'<text x="10" y="22" font-size="15">{escape(title)}</text>\n' + "\n".join(shapes) + "\n</svg>\n"
    )
