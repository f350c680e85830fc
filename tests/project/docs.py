"""Keeps the manual in step with the code. Usage: docs.py CHECK SOURCE_DIR INSTALL_PREFIX"""

import json
import pathlib
import re
import subprocess
import sys

top, prefix = map(pathlib.Path, sys.argv[2:])

MESSAGE_PAGES = ("guide", "admin", "command")
# Lines of --help, and two labels.
NO_MESSAGE = re.compile(
    "^(print no notices|send nothing|add a profile's|a pretend step|; %zu rank)"
)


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
    table = section("README.md", "Settings")
    same(first_column(table), real, "spank_idr_torch.8", "idr-torch.1")
    for_site = first_column("\n".join(row for row in table.splitlines() if "user, site" in row))
    example = re.findall(r"^#   ([a-z]+)", (top / "plugstack.conf.example").read_text(), re.M)
    source = (top / "src/config/settings.c").read_text()
    same(set(example), set(re.findall(r'\{\{"([\w-]+)",[^}]*true\}', source)))
    same(set(example), {form.split("=")[0] for form in for_site})


def variables():
    real = json.loads(output_of("idr-torch", "explain", "--json", "interface=lo"))["variables"]
    builtin = re.findall(r'\{\{"(\w+)", RULE_', (top / "src/plan/plan.c").read_text())
    assert set(builtin) <= set(real), builtin
    documented = first_column(section("README.md", "Variables"))
    same(documented, {*real, "IDR_TORCH_MARKER"}, "spank_idr_torch.8")


def profiles():
    facts = set(re.findall(r"^  (\{\w+\})", output_of("idr-torch", "profiles"), re.M))
    same(first_column(section("docs/profiles.md", "Facts")), facts, "idr-torch-profile.5")
    shipped = {path.stem for path in (prefix / "share/idr-torch/profiles").iterdir()}
    same(first_column(section("docs/profiles.md", "Shipped profiles")), shipped)


def messages():
    """A message is a text with a semicolon in it, which sets its fix apart."""
    source = "".join(path.read_text() for path in top.glob("src/**/*.c"))
    source = re.sub(r"/\*.*?\*/|'\\?\"'", "", source, flags=re.DOTALL)
    source = re.sub(r'"\s+"', "", source.replace('" SUFFIX', '""".profile"').replace('"""', '" "'))
    pages = [first_column(section(f"docs/{name}.md", "Messages")) for name in MESSAGE_PAGES]
    gone = {part for page in pages for part in page if part not in source}
    assert not gone, gone
    texts = {
        text for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', source) if re.search("; .{9}", text)
    }
    counts = {text: sum(any(part in text for part in page) for page in pages) for text in texts}
    wrong = [text for text, count in counts.items() if count != 1 and not NO_MESSAGE.search(text)]
    assert len(texts) > 100 and not wrong, wrong


def guide():
    text = (top / "docs/guide.md").read_text()
    marks = re.findall(r"(?:<!-- test: (\S+) -->\n)?```\w+\n", text)
    tests = (top / "tests/frameworks/guide.bats").read_text()
    assert marks and all(mark and mark in tests for mark in marks), marks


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
            headings = re.findall("^#+ (.*)", (page.parent / path).read_text(), re.MULTILINE)
            assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings], anchor


globals()[sys.argv[1]]()
