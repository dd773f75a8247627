"""The table of ACLs in docs/security.md, as grants on a broker."""

import re
from pathlib import Path

from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

PAGE = Path(__file__).parents[2] / "docs" / "security.md"
OPERATIONS = {operation.name.title().replace("_", ""): operation for operation in ACLOperation}


def documented():
    """Pairs of operation and resource, by role or command."""
    table = re.search(r"^\| Role or command .*?\n\n", PAGE.read_text(encoding="utf-8"), re.M | re.S)[0]
    (_, *operations), _, *rows = (line.strip("|").split("|") for line in table.strip().splitlines())
    grants = {}
    for commands, *cells in rows:
        listed = {
            (operation.strip(), name)
            for operation, cell in zip(operations, cells, strict=True)
            for name in re.findall("`(.*?)`", cell)
        }
        grants |= dict.fromkeys(re.findall("`(.*?)`", commands), listed)
    return grants


def user_for(row):
    return re.sub(r"\W+", "-", row)


def grant(admin, row, group, without=None, **placeholders):
    """Gives the row's user what the row lists, on the topics and groups of one site."""
    acls = []
    for operation, name in documented()[row] - {without}:
        if name.startswith("GROUP"):
            kind = ResourceType.TRANSACTIONAL_ID if operation == "Write" else ResourceType.GROUP
            name = ".".join((placeholders | {"GROUP": group}).get(part, part) for part in name.split("."))
        else:
            kind, name = ResourceType.TOPIC, f"{group}.{name}"
        principal, resource = f"User:{user_for(row)}", ResourcePattern(kind, name)
        acls.append(ACL(principal, "*", OPERATIONS[operation], ACLPermissionType.ALLOW, resource))
    assert not admin.create_acls(acls)["failed"]
