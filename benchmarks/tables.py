"""`everything.py`'s results as Markdown. A figure that misses its limit is bold."""

from collections.abc import Callable, Iterable

Result = dict[str, dict[str, float]]
"""One subject's figures, by backend or role and then by name."""
Cell = Callable[[Result], str]


def tables(results: dict[str, Result], backends: list[str]) -> str:
    def each(figure: Callable[[dict[str, float]], float], limit: float = float("inf")) -> Cell:
        return lambda result: " / ".join(short(figure(result[x]), limit) for x in backends)

    def gain(key: str, roles: Iterable[str] = backends, against: str = "") -> Cell:
        return lambda r: " / ".join(short(r["baseline"][against or key] / r[x][key]) for x in roles)

    def best(key: str) -> Cell:
        return lambda result: short(1000 * min(result[x][key] for x in backends))

    def spread(key: str) -> Cell:
        def cell(result: Result) -> str:
            seconds = [result[backend][key] for backend in backends]
            return short(max(seconds) / min(seconds), 2)

        return cell

    def exported(kind: str) -> Cell:
        cells = [
            gain(f"{kind} {x}", ["exported"], f"predict {x}") for x in ("one", "bulk", "large")
        ]
        return lambda result: ", ".join(cell(result) for cell in cells)

    def growth(key: str, scale: float, limit: float = float("inf")) -> Cell:
        def cell(result: Result) -> str:
            usual, tenfold = (result[size][key] * scale for size in ("usual", "tenfold"))
            return f"{short(usual)}, {short(tenfold, limit * usual)}"

        return cell

    sections: dict[str, dict[str, Cell]] = {
        "Inference: times faster than the baseline": {
            "Best `predict` in bulk, ms": best("predict bulk"),
            **{
                f"{label}, {size}": gain(f"{interface} {size}")
                for interface, label in (("predict", "`predict`"), ("call", "Call"))
                for size in ("one", "bulk", "large")
            },
            "Slowest over best": spread("predict bulk"),
        },
        "Training: times faster than the baseline": {
            "Best `fit` in bulk, ms": best("fit bulk"),
            "`fit`, bulk": gain("fit bulk"),
            "`fit`, large": gain("fit large"),
            "Slowest over best": spread("fit bulk"),
        },
        "Exported files: times faster than the baseline's `predict`": {
            "ONNX Runtime: one, bulk, large": exported("ONNX"),
            "SavedModel: one, bulk, large": exported("SavedModel"),
        },
        "First calls and memory": {
            "First `predict`, s": each(lambda x: x["first predict one"]),
            "First `fit`, s": each(lambda x: x["first fit bulk"]),
            "Peak memory, GB": each(lambda x: x["memory"] / 1e9),
        },
        "From a cold start, and with ten times the data": {
            "Load and predict, over one layer": each(lambda x: x["start"] / x["one layer"], 1.5),
            "The shell's `predict`, s": each(lambda x: x["shell"]),
            "Time for ten times": each(lambda x: x["growth"], 11),
        },
        "Readers and generators": {
            "Share of `fit` that waits, %": each(lambda x: 100 * x["waiting"], 10),
            "Examples": lambda x: "{:,}, {:,}".format(x["usual"]["count"], x["tenfold"]["count"]),
            "Reading, s": growth("seconds", 1, 11),
            "Memory, MB": growth("memory", 1e-6),
        },
    }
    return "\n".join(table(title, columns, results) for title, columns in sections.items())


def table(title: str, columns: dict[str, Cell], results: dict[str, Result]) -> str:
    def filled(cell: Cell, result: Result) -> str:
        try:
            return cell(result)
        except KeyError:  # such as `fit` for a layer with no weights
            return ""

    rows = {name: [filled(cell, x) for cell in columns.values()] for name, x in results.items()}
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    lines += [[f"`{name}`", *cells] for name, cells in rows.items() if any(cells)]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def short(value: float, limit: float = float("inf")) -> str:
    text = f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}" if value >= 0.1 else f"{value:.2f}"
    return f"**{text}**" if value > limit else text
