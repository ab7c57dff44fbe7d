"""JUnit XML: a suite for each file, and a failed test for each finding."""

from collections import Counter, defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from warplint.output.terminal import harmless
from warplint.output.wording import FAILURE_RULES, details_with_related, entries, headline, position
from warplint.results import Finding, Result


def render(result: Result) -> str:
    by_path: dict[str, list[Finding]] = defaultdict(list)
    for finding in entries(result):
        by_path[harmless(finding.place.path)].append(finding)  # XML has no way to write a control character
    root = Element("testsuites", name="warplint")
    for path, findings in by_path.items():
        suite = SubElement(root, "testsuite", name=path)
        seen: Counter[str] = Counter()
        for finding in findings:
            name = harmless(f"{finding.rule} at {position(finding.place)}")
            seen[name] += 1  # GitLab drops a name that repeats
            name += f" ({seen[name]})" * (seen[name] > 1)
            case = SubElement(suite, "testcase", classname=path, name=name, file=path)
            tag = "error" if finding.rule in FAILURE_RULES else "failure"
            fault = SubElement(case, tag, type=finding.severity, message=harmless(headline(finding)))
            fault.text = "\n".join(map(harmless, [headline(finding), *details_with_related(finding)]))
    if not by_path:  # some readers take a report with no test for a failure
        SubElement(SubElement(root, "testsuite", name="warplint"), "testcase", classname="warplint", name="no findings")
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(len(list(element.iter(tag)))))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + str(tostring(root, "us-ascii"), "ascii") + "\n"
