# Turns the Markdown that our pages use into a man page, so that each fact is written once.
# A line "<!-- FILE -->" or "<!-- FILE#Heading -->" brings in a page or one of its sections.
# Set `top` (the source folder), `page` (such as idr-torch.1) and `version`.
# Text lines start with \&; make escapes their hyphens after it has put in the installed paths.

function inline(text,    out, count, parts, i) {
    gsub(/\\\|/, "|", text)
    gsub(/\\/, "\\e", text)
    gsub(/\]\([^)]*\)/, "\001", text)
    while (match(text, /\[[^][]*\001/))
        text = substr(text, 1, RSTART - 1) substr(text, RSTART + 1, RLENGTH - 2) \
            substr(text, RSTART + RLENGTH)
    count = split(text, parts, "`")
    for (i = 1; i <= count; i++)
        out = out (i % 2 ? parts[i] : "\\fB" literal(parts[i]) "\\fR")
    return "\\&" out
}

function literal(text) {
    gsub(/'/, "\\(aq", text)
    gsub(/\^/, "\\(ha", text)
    gsub(/~/, "\\(ti", text)
    return text
}

function row(line,    count, cells, i) {
    count = split(substr(line, 3, length(line) - 4), cells, / \| /)
    print ".TP\n" inline(cells[1])
    for (i = 2; i <= count; i++)
        print inline(i < count ? "(" cells[i] ")" : cells[i])
}

function render(line) {
    rows = line ~ /^\|/ ? rows + 1 : 0
    if (line ~ /^```/) {
        code = !code
        print code ? ".IP\n.nf" : ".fi"
    } else if (code) {
        gsub(/\\/, "\\e", line)
        print "\\&" literal(line)
    } else if (rows) {
        if (rows > 2)
            row(line)
    } else if (line ~ /^## /) {
        print ".SH " toupper(substr(line, 4))
    } else if (line ~ /^- /) {
        print ".IP \\(bu 2\n" inline(substr(line, 3))
    } else if (line != "" && line !~ /^# /) {
        sub(/^ +/, "", line)
        print (blank ? ".PP\n" : "") inline(line)
    }
    blank = line == "" && !heading
    heading = line ~ /^## / || (heading && line == "")
}

function bring(file, section,    line, inside) {
    inside = section == ""
    while ((getline line <(top "/" file)) > 0) {
        if (section != "" && line ~ /^## /)
            inside = line == "## " section
        if (inside)
            render(line)
    }
    close(top "/" file)
}

BEGIN {
    print ".TH " toupper(substr(page, 1, length(page) - 2)) " " substr(page, length(page)) \
        " \"\" \"spank_idr_torch " version "\"\n.ad l\n.nh"
}
NR == 1 {
    sub(/: /, " \\- ")
    print ".SH NAME\n" substr($0, 3)
    heading = 1
    next
}
/^<!-- .* -->$/ {
    split(substr($0, 6, length($0) - 9), place, "#")
    bring(place[1], place[2])
    next
}
{ render($0) }
