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
    table = section("README.md", "Settings")
    same(first_column(table), real, "spank_idr_torch.8", "idr-torch.1")
    for_site = first_column("\n".join(row for row in table.splitlines() if "user, site" in row))
    example = re.findall(r"^#   ([a-z]+)", (top / "plugstack.conf.example").read_text(), re.M)
    source = (top / "src/config/settings.c").read_text()
    same(set(example), set(re.findall(r'\{\{"(\w+)",[^}]*true\}', source)))
    same(set(example), {form.split("=")[0] for form in for_site})


def variables():
    real = json.loads(output_of("idr-torch", "explain", "--json", "interface=lo"))["variables"]
    documented = first_column(section("README.md", "Variables"))
    same(documented, {*real, "IDR_TORCH_MARKER"}, "spank_idr_torch.8")


def profiles():
    facts = set(re.findall(r"^  (\{\w+\})", output_of("idr-torch", "profiles"), re.M))
    same(first_column(section("docs/profiles.md", "Facts")), facts, "idr-torch-profile.5")
    shipped = {path.stem for path in (prefix / "share/idr-torch/profiles").iterdir()}
    same(first_column(section("docs/profiles.md", "Shipped profiles")), shipped)


def messages():
    files = [path for path in top.glob("src/*/*.c") if path.parent.name != "cli"]
    source = re.sub(r'"\s+"', "", "".join(path.read_text() for path in files))
    documented = first_column(section("docs/admin.md", "Messages"))
    gone = {part for part in documented if part not in source}
    assert not gone, gone
    errors = re.findall(r'error_(?:set|format)\([^,]+,\s*(?:[A-Z_]+ )?"([^"]*; [^"]*)"', source)
    # These two are put together from parts, which the page lists.
    composed = ("'%.80s' %s; use %s", "%s within timeout=%u; %s, or raise timeout=")
    missing = [e for e in errors if e not in composed and not any(p in e for p in documented)]
    assert len(errors) > 40 and not missing, missing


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
