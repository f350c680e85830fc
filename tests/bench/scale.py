"""Runs bench-rendezvous at each size and order, prints a table, and draws argv[1] as SVG."""

import math
import pathlib
import statistics
import subprocess
import sys

SIZES = (100, 1000, 10000)
ORDERS = {
    "list": "#0072b2",
    "topology": "#d55e00",
    "racks": "#009e73",
    "check": "#cc79a7",
    "watch": "#555555",
}
RUNS = 9


def measure(nodes, order):
    output = subprocess.check_output(["bench-rendezvous", str(nodes), order])
    return [float(word) for word in output.split()]


def x_of(nodes):
    return round(90 + 190 * math.log10(nodes / 100))


def y_of(milliseconds):
    return round(270 - 80 * math.log10(milliseconds))


def draw(times):
    parts = ['<rect width="560" height="330" fill="white"/>']
    for ms in (1, 10, 100, 1000):
        parts.append(f'<path d="M70 {y_of(ms)}H490" stroke="#ddd"/>')
        parts.append(f'<text x="62" y="{y_of(ms) + 4}" text-anchor="end">{ms:,} ms</text>')
    for nodes in SIZES:
        parts.append(f'<text x="{x_of(nodes)}" y="292" text-anchor="middle">{nodes:,}</text>')
    parts.append('<text x="280" y="316" text-anchor="middle">nodes of 8 tasks</text>')
    parts.append('<text x="280" y="18" text-anchor="middle">srun against simulated nodes</text>')
    for row, (order, colour) in enumerate(ORDERS.items()):
        points = [(x_of(nodes), y_of(times[nodes, order])) for nodes in SIZES]
        line = " ".join(f"{x},{y}" for x, y in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in points]
        parts.append(f'<text x="90" y="{52 + 18 * row}" fill="{colour}">{order}</text>')
    head = '<svg xmlns="http://www.w3.org/2000/svg" width="560" height="330" '
    return "\n".join([head + 'font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])


def report(nodes, order, results):
    seconds, kib, up, down = map(statistics.median, zip(*results))
    print(
        f"| {nodes:,} | {order} | {1000 * seconds:.1f} | {kib * 1024 / 1e6:.1f} "
        f"| {up / nodes:.0f} | {down / nodes:,.0f} |",
        flush=True,
    )
    return 1000 * seconds


print("| Nodes | Case | Time, ms | srun's memory, MB | Bytes from a node | Bytes to a node |")
print("| --- " * 6 + "|")
times = {}
for nodes in SIZES:
    runs = {order: [] for order in ORDERS}
    for turn in range(RUNS):
        for order in list(ORDERS)[:: 1 if turn % 2 else -1]:
            runs[order].append(measure(nodes, order))
    for order, results in runs.items():
        times[nodes, order] = report(nodes, order, results)
report(SIZES[-1], "findings", [measure(SIZES[-1], "findings")])
pathlib.Path(sys.argv[1]).write_text(draw(times))
