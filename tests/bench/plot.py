"""The benchmark's plots, as SVGs that need nothing else."""

import math

WIDTH, HEIGHT = 720, 420
LEFT, RIGHT, TOP, BOTTOM = 76, 630, 66, 360
COLOURS = {"ibsmd": "#0b62b0", "OpenSM": "#b8500a"}


def duration(ms):
    value, unit = (ms / 1000, "s") if ms >= 1000 else (ms, "ms")
    return f"{value:.0f} {unit}" if value >= 10 else f"{value:.2g} {unit}"


def text(x, y, words, anchor="middle", style='fill="#444"'):
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {style}>{words}</text>'


def scale(low, high, start, end):
    return lambda value: start + (end - start) * math.log(value / low) / math.log(high / low)


def draw_series(name, points):
    """Each point is x, y and a label."""
    colour = COLOURS[name]
    corners = " ".join(f"{x:.0f},{y:.0f}" for x, y, _ in points)
    yield f'<polyline points="{corners}" fill="none" stroke="{colour}" stroke-width="2.5"/>'
    for x, y, label in points:
        yield f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4.5" fill="{colour}"/>'
        yield text(x, y - 12, label, style=f'fill="{colour}"')
    x, y, _ = points[-1]
    yield text(x + 14, y + 5, name, "start", f'fill="{colour}" font-size="15" font-weight="bold"')


def repair_plot(series):
    """`series` has, for each manager's name, the milliseconds by number of hosts."""
    sizes = sorted({hosts for times in series.values() for hosts in times})
    times = [ms for times in series.values() for ms in times.values()]
    low, high = math.floor(math.log10(min(times))), math.ceil(math.log10(max(times) * 1.5))
    x_of = scale(sizes[0] / 1.4, sizes[-1] * 1.1, LEFT, RIGHT)
    y_of = scale(10 ** low, 10 ** high, BOTTOM, TOP)
    title = "From a pulled cable to the last table write"
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
             f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">',
             f"<title>{title}</title>", '<rect width="100%" height="100%" fill="white"/>',
             text(LEFT, 26, title, "start", 'font-size="17" font-weight="bold"'),
             text(LEFT, 46, "Three-level fat trees on the ibsim simulator; logarithmic axes",
                  "start"),
             text((LEFT + RIGHT) / 2, BOTTOM + 44, "hosts")]
    for ms in (10 ** power for power in range(low, high + 1)):
        parts += [f'<path d="M{LEFT} {y_of(ms):.0f}H{RIGHT}" stroke="#ddd"/>',
                  text(LEFT - 8, y_of(ms) + 4, duration(ms), "end")]
    parts += [text(x_of(hosts), BOTTOM + 22, f"{hosts:,}") for hosts in sizes]
    for name, by_size in series.items():
        parts += draw_series(name, [(x_of(hosts), y_of(ms), duration(ms))
                                    for hosts, ms in sorted(by_size.items())])
    return "\n".join([*parts, "</svg>", ""])


def share_plot(title: str, trials: dict[str, dict[str, float]]) -> str:
    """`trials` has, for each trial's label, the share of line rate by manager's name."""
    left, length, bar, y = 290, 330, 18, 64
    parts = []
    for label, shares in trials.items():
        parts.append(text(left - 10, y + bar + 2, label, "end"))
        for name, share in shares.items():
            fill = f'fill="{COLOURS[name]}"'
            width = round(length * share)
            parts += [f'<rect x="{left}" y="{y}" width="{width}" height="{bar - 2}" {fill}/>',
                      text(left + width + 6, y + 13, f"{share:.2f} {name}", "start", fill)]
            y += bar
        y += bar
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
                      f'viewBox="0 0 {WIDTH} {y}" font-family="sans-serif" font-size="13">',
                      f"<title>{title}</title>", '<rect width="100%" height="100%" fill="white"/>',
                      text(20, 26, title, "start", 'font-size="17" font-weight="bold"'),
                      text(20, 46, "Fat trees on ibsim; counts of flows on links", "start"),
                      *parts, "</svg>", ""])
