"""-weblist: lines with their instructions and inlined calls, as JSON and as a page."""

from html.parser import HTMLParser
from pathlib import Path

from support.listings import Loaded, as_json, objdump, only, symbols, write_files
from support.proto import Frame, Profile, Sample
from support.run import trueprof


class Page(HTMLParser):
    def __init__(self, *args):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        trueprof("-output=page.html", *args)
        self.feed(Path("page.html").read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data)


def instructions_of(routine):
    return {int(each["address"], 16): each for line in routine["lines"] for each in line.get("instructions", [])}


def test_every_instruction_is_under_its_line_with_its_inlined_calls(kernels):
    code = objdump(kernels, symbols(kernels)["sum_squares"])
    multiply = next(address for address, text in code.items() if "mul" in text or "madd" in text)
    profile = Loaded(kernels).profile([min(code), multiply, multiply + 1])
    routine = only(as_json("-weblist=^sum_squares$", profile)["routines"])
    assert sorted(instructions_of(routine)) == list(code)
    line = only(line for line in routine["lines"] if "square(values[i])" in line["text"])
    instruction = only(each for each in line["instructions"] if each["address"] == hex(multiply))
    assert (line["flat"], line["cum"], instruction["flat"]) == (0, 2, 2)
    call = only(instruction["inlined"])
    assert (call["function"], call["line"], call["text"]) == ("square", 6, "return value * value; /* <b>squared</b> */")

    inlined = only(as_json("-weblist=^square$", profile)["routines"])
    assert (inlined["flat"], multiply in instructions_of(inlined), min(code) in instructions_of(inlined)) == (
        2,
        True,
        False,
    )


def test_a_cold_part_without_samples_is_under_its_lines(kernels):
    spans = symbols(kernels)
    routine = only(as_json("-weblist=^checked$", Loaded(kernels).profile([spans["checked"].start]))["routines"])
    parts = [span for name, span in spans.items() if name.startswith("checked")]
    assert set(instructions_of(routine)) == {address for span in parts for address in objdump(kernels, span)}


def test_samples_in_a_cold_part_count_for_the_function(kernels):
    addresses = [span.start for name, span in symbols(kernels).items() if name.startswith("checked")]
    routine = only(as_json("-weblist=^checked$", Loaded(kernels).profile(addresses))["routines"])
    assert routine["cum"] == len(addresses)
    assert {address for address, each in instructions_of(routine).items() if each["flat"]} == set(addresses)


def test_the_page_stands_alone_and_opens_lines(kernels):
    code = objdump(kernels, symbols(kernels)["sum_squares"])
    page = Page("-weblist=square", Loaded(kernels).profile(code))
    assert page.tags.count("section") == 2
    assert page.tags.count("details") == page.tags.count("summary") > 3
    assert not {"script", "link", "img"} & set(page.tags)
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert all(f"{address:x}" in page.texts for address in code)
    assert "    return value * value; /* <b>squared</b> */" in page.texts


def test_names_units_and_source_stay_text():
    markup = "<img src=x onerror=alert(1)>\"'&amp;"
    write_files(".", {f"{markup}.c": f"</code><script>{markup}</script>\n"})
    samples = [
        Sample([Frame(f"{name}{markup}", file, 1)], [1])
        for name, file in (("a", f"{markup}.c"), ("b", f"/gone/{markup}"))
    ]
    page = Page(
        "-weblist=<img",
        "-symbolize=none",
        f"-unit={markup}",
        Profile(samples, [(markup, markup)], comments=[markup]).write(),
    )
    assert not {"script", "img"} & set(page.tags)
    assert {f"a{markup}", f"</code><script>{markup}</script>", f"1{markup}"} <= set(page.texts)


def test_the_pattern_also_matches_files_and_the_hottest_comes_first():
    samples = [
        Sample([Frame(name, file, 1)], [count])
        for name, file, count in (("a", "x.c", 1), ("b", "x.c", 5), ("c", "y.c", 9))
    ]
    texts = Page(r"-weblist=x\.c", Profile(samples).write()).texts
    assert [text for text in texts if text in ("a", "b", "c")] == ["b", "a", "b", "a"]
