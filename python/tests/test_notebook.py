"""In a notebook a result shows as the report, and names stay text."""

import json
from html.parser import HTMLParser

import stagefit

NAME = "\"'></iframe></script></pre><script>alert(1)</script>&amp;"
PROGRAM = {"blocks": [{"name": NAME, "writes": ["x"], "next": ["b"]}, {"name": "b", "reads": ["x"]}]}


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def test_a_solution_is_the_commands_page_in_a_sandbox(run_command, instances):
    [(tag, attributes)] = Parsed(stagefit.solve(instances / "firewall.json")._repr_html_()).tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == run_command("report", instances / "firewall.json", "-o", "-").stdout


def test_a_name_cannot_leave_the_page():
    frame = Parsed(stagefit.bound(PROGRAM, {NAME: 0, "b": 3})._repr_html_())
    [(_, attributes)] = frame.tags
    assert frame.texts == []
    [data] = [json.loads(text) for text in Parsed(attributes["srcdoc"]).texts if text.startswith('{"title"')]
    assert data["blocks"][0]["name"] == NAME and data["given"]["gap"] == 2


def test_a_result_without_a_page_is_its_text():
    verdict = stagefit.verify(PROGRAM, {NAME: 0, "b": 0})
    shown = Parsed(verdict._repr_html_())
    assert (shown.tags, shown.texts) == ([("pre", {})], [str(verdict)])
    assert NAME in str(verdict)
