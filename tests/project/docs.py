"""Keeps the manual in step with the code. Usage: docs.py CHECK SOURCE_DIR INSTALL_PREFIX"""

import json
import pathlib
import re
import subprocess
import sys

top, prefix = map(pathlib.Path, sys.argv[2:])


def output_of(*command):
    env = {"PATH": f"{prefix}/bin:/usr/bin", "MANWIDTH": "400", "LC_ALL": "C"}
    return subprocess.check_output(command, text=True, env=env)


def section(path, heading):
    return (top / path).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def first_column(text):
    cells = re.findall(r"^\| (`.*?) \|", text, re.MULTILINE)
    return {name for cell in cells for name in re.findall("`(.*?)`", cell)}


def man(page):
    return output_of("man", "-l", f"{prefix}/share/man/man{page[-1]}/{page}")


def same(documented, real, *pages):
    assert real and documented == real, documented ^ real
    for page in pages:
        missing = real - set(re.split(r"[\s,]+", man(page)))
        assert not missing, (page, missing)


def settings():
    real = set(
        re.findall(r"^  (\S+)", output_of("idr-torch", "--help").split("\nSETTINGS")[1], re.M)
    )
    table = section("docs/reference.md", "Settings")
    same(first_column(table), real, "spank_idr_torch.8", "idr-torch.1")
    for_site = first_column("\n".join(row for row in table.splitlines() if "user, site" in row))
    example = re.findall(r"^#   ([a-z-]+)", (top / "plugstack.conf.example").read_text(), re.M)
    source = (top / "src/shared/config/settings.c").read_text()
    same(set(example), set(re.findall(r'\{\{"([\w-]+)",[^}]*true\}', source)))
    same(set(example), {form.split("=")[0] for form in for_site})


def variables():
    real = json.loads(output_of("idr-torch", "explain", "--json", "interface=lo"))["variables"]
    builtin = re.findall(r'\{\{"(\w+)", RULE_', (top / "src/shared/plan/builtin.c").read_text())
    documented = first_column(section("docs/reference.md", "Variables"))
    same(documented, {*real, *builtin, "IDR_TORCH_MARKER"}, "spank_idr_torch.8")


def profiles():
    facts = set(re.findall(r"^  (\{\w+\})", output_of("idr-torch", "profiles"), re.M))
    same(first_column(section("docs/profiles.md", "Facts")), facts, "idr-torch-profile.5")
    shipped = {path.stem for path in (prefix / "share/idr-torch/profiles").iterdir()}
    same(first_column(section("docs/profiles.md", "Shipped profiles")), shipped)


def messages():
    """The manual quotes whole messages. Each must be what some format in the source can print."""
    source = "".join(path.read_text() for path in top.glob("src/**/*.c"))
    source = re.sub(r'"\s+"', "", re.sub(r"/\*.*?\*/|'\\?\"'", "", source, flags=re.DOTALL))
    texts = re.findall(r'"((?:[^"\\\n]|\\.)*)"', source)
    parts = [part for text in texts for part in re.split(r"%[.*\d]*[lz]*[a-z]", text)]
    pages = section("docs/guide.md", "Messages") + section("docs/admin.md", "Messages")
    quoted = re.findall(r"^idr-torch: (.*)", pages, re.MULTILINE)
    gone = [line for line in quoted if not any(len(part) > 24 and part in line for part in parts)]
    assert quoted and not gone, gone


def guide():
    tests = "".join(path.read_text() for path in top.glob("tests/*/*.bats"))
    tests += (top / "tests/frameworks/recipes.bash").read_text()
    for page in ("guide", "long-runs"):
        marks = re.findall(
            r"(?:<!-- test: (\S+) -->\n)?```\w+\n", (top / f"docs/{page}.md").read_text()
        )
        assert marks and all(mark and mark in tests for mark in marks), marks


def rules():
    real = re.findall(
        r'^    \{"([a-z-]+)",', (top / "src/command/watch/verdict/rules.c").read_text(), re.M
    )
    text = section("docs/architecture.md", "How a verdict is reached")
    assert real and re.findall(r"^\d+\. `([a-z-]+)`", text, re.M) == real


def version():
    number = output_of("idr-torch", "--version").split()[1]
    assert f'version = "{number}"' in (top / "pyproject.toml").read_text()
    assert (top / "NEWS").read_text().startswith(f"spank_idr_torch {number}\n")


def recipes():
    tested = " ".join("".join(p.read_text() for p in top.glob("tests/frameworks/*.*")).split())
    blocks = re.findall(r"```\w+\n(.*?)```", (top / "docs/recipes.md").read_text(), re.DOTALL)
    commands = [" ".join(line.split()) for block in blocks for line in block.splitlines()]
    untested = [command for command in commands if command not in tested]
    assert commands and not untested, untested


def links():
    for page in [top / "README.md", *top.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            headings = re.findall(
                "^#+ (.*)", (page.parent / (path or page.name)).read_text(), re.MULTILINE
            )
            assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings], anchor


globals()[sys.argv[1]]()
