"""Starting files for the command line, the shell and the web UI. They name the profiles of support/examples.c."""

import itertools
import re

from common import ROOT, bundle

SOURCES = ["cpu", "perf", "heap", "-diff_base=cpu cpu cpu", "-base=perf -tag_source perf perf"]
VALUES = {"BOOL": ["true"], "INT": ["2", "0x10"], "FLOAT": ["0.25"], "CHOICE": ["json", "cum", "lines"]}
VALUES["STRING"] = ["parse|main", "bytes=1kb:4mb", "comm=app,gc", "ms", "5%"]
OPTIONS = re.findall(r"\{(?:QUERY|LOAD)\((\w+), (\w+)\)(.*?)\},\n", (ROOT / "src/driver/options.c").read_text(), re.S)
COMMANDS = re.findall(r'\{"(\w+)", tp_report', (ROOT / "src/driver/commands.c").read_text())
ROUTES = re.findall(r'\{"(\w+)", (?:tp_web|\.action)', (ROOT / "src/web/routes.c").read_text())
SHELL = ["o", "help", "help top", "help focus", ":", "cum", "mean_inuse_space", "top10 -cum parse -main >out", "tpo"]
SHELL += ["list get size", "peek operator new", "tags comm -gc", "focus=pa", "tagfocus=c", "unit = ms //: x", "quit"]
SHELL += [
    "focus=gc|{function=parse,file=a.c,line=3}|{address=0x10}",
    'peek {instance="a\\"b",symbol=main}|{binary=/app}',
]
SHELL += ["lines\nhide={file=main.js,column=0}", 'labels=comm=gc,"a\\x2c"!=7', "tid=8", "time=0.5-2"]
SYMBOLIZERS = [
    "symbolize --obj=a.out -a -p --output-style=JSON 0x1000 main+4 0b1 010",
    "symbolize\t--verbose\t--functions=short\t--adjust-vma=16\tDATA a.out 0x1020\tFRAME 'a.out' 4096\tnonsense",
    "symbolize --output-style=GNU --no-inlines --debug-file-directory=. --dwp=a --default-arch=x -e a.out 0x1020",
    "addr2line -e a.out -afiCps -j .text --demangle=auto 20 main",
]
PARAMETERS = ["z=0.25-0.5&inv=t", "p=%5Eparse%2312%24&q=ma+in&open=Map", "t=0.5-2", "src=0-1&base=none", "src=0&base=1"]
PARAMETERS += ["f=parse&sel=main&unset=f,si&si=1", "labels=comm=gc,%22a%5Cx2c%22!=7&tagroot=%22comm%22,a"]
PARAMETERS += ["h=gc|{file=a.c,line=3}&sel={function=parse,instance=parse}&q={binary=%22%22}&p={address=0x10}"]
SETTINGS = b'{"configs": [{"name": "mine", "focus": "a", "nodecount": 3, "trim": true}, 5], "other": null}'


def commands():
    sources = itertools.cycle(SOURCES)
    lines = [f"{next(sources)}\n{line}\ntop" for line in SHELL] + SYMBOLIZERS
    lines += ["-help", "-top --seconds 1 -timeout=2 host:80/a/cpu?seconds=3#x", "-top @list\n@@list\ncpu\n\ncpu\n"]
    for name in COMMANDS:
        lines += [f"-{name} {next(sources)}", f"-{name}=. -output=out cpu", f"{next(sources)}\n{name} ."]
    for name, kind, _ in OPTIONS:
        for value in VALUES[kind]:
            lines += [f"-top -{name}={value} {next(sources)}", f"{next(sources)}\n{name}={value}\ntree"]
    return map(str.encode, lines)


def web():
    sources = itertools.cycle(SOURCES)
    queries = PARAMETERS + [
        f"{url_name}={value}"
        for _, kind, rest in OPTIONS
        for url_name in re.findall(r'\.",\s+"(\w+)"', rest)
        for value in VALUES[kind][:3]
    ]
    for route, query in [*itertools.product(ROUTES, PARAMETERS), *zip(itertools.cycle(ROUTES), queries)]:
        yield f"{next(sources)}\n/ui/api/{route}?{query}\n/ui/{route}?{query}".encode()
    yield b"cpu\n/\n/ui\n/ui/?f=a\n/ui/assets/icon.svg"
    requests = b"cpu\nPOST /ui/saveconfig?config=new&f=a&n=3\n/ui/api/configs\nDELETE /ui/deleteconfig?config=mine"
    yield from (requests, bundle(requests, {"settings.json": SETTINGS}))
    for headers in (b"same-site\n\nlocalhost:80", b"\nhttp://[::1]:80\n[::1]:80", b"\n\n127.0.0.1"):
        yield bundle(b"cpu", {"headers": headers})
