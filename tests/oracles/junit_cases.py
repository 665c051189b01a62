"""junit_cases.py FILE: what an XML parser finds in a JUnit file, as JSON."""

import json
import sys
from xml.etree import ElementTree

cases = ElementTree.parse(sys.argv[1]).iter("testcase")
print(json.dumps([{"name": c.get("name"), **{e.tag: e.text for e in c}} for c in cases]))
