"""The ACLs that Kafka requires for a request, and those that docs/security.md lists."""

import re
import struct
from pathlib import Path

from kafka.protocol import admin, consumer, metadata, producer

PAGE = Path(__file__).parents[2] / "docs" / "security.md"
TRANSACTION_KEY_TYPE = 1


def _topics(operation, topics):
    # Newer requests name a topic by its id.
    return [
        (operation, getattr(it, "name", None) or getattr(it, "topic", None) or str(it.topic_id))
        for it in topics or ()
    ]


def _group(request):
    return [("Read", request.group_id)]


def _transaction(request):
    return [("Write", request.transactional_id)] if request.transactional_id else []


def _coordinator(request):
    operation = "Write" if request.key_type == TRANSACTION_KEY_TYPE else "Describe"
    return [(operation, key) for key in request.coordinator_keys or [request.key]]


def _offsets(request):
    return [("Describe", group.group_id) for group in request.groups or [request]]


RULES = {
    producer.ProduceRequest: lambda it: _topics("Write", it.topic_data) + _transaction(it),
    producer.InitProducerIdRequest: _transaction,
    producer.AddPartitionsToTxnRequest: lambda it: _topics("Write", it.v3_and_below_topics),
    producer.AddOffsetsToTxnRequest: lambda it: _group(it) + _transaction(it),
    producer.TxnOffsetCommitRequest: lambda it: _group(it) + _transaction(it) + _topics("Read", it.topics),
    producer.EndTxnRequest: _transaction,
    consumer.FetchRequest: lambda it: _topics("Read", it.topics),
    consumer.ListOffsetsRequest: lambda it: _topics("Describe", it.topics),
    consumer.OffsetForLeaderEpochRequest: lambda it: _topics("Describe", it.topics),
    consumer.OffsetCommitRequest: lambda it: _group(it) + _topics("Read", it.topics),
    consumer.OffsetFetchRequest: _offsets,
    consumer.JoinGroupRequest: _group,
    consumer.SyncGroupRequest: _group,
    consumer.HeartbeatRequest: _group,
    consumer.LeaveGroupRequest: _group,
    metadata.MetadataRequest: lambda it: _topics("Describe", it.topics),
    metadata.FindCoordinatorRequest: _coordinator,
    admin.DescribeGroupsRequest: lambda it: [("Describe", group) for group in it.groups],
    admin.DescribeConfigsRequest: lambda it: [("DescribeConfigs", r.resource_name) for r in it.resources],
}
KINDS = {kind.API_KEY: kind for kind in RULES}


def required(frame):
    """Pairs of operation and resource. A request without a rule is an error."""
    api, version = struct.unpack_from(">hh", frame)
    return RULES[KINDS[api]](KINDS[api].decode(frame, version, header=True))


def documented():
    """By role or command, with the Describe that Read and Write imply."""
    table = re.search(r"^\| Role or command .*?\n\n", PAGE.read_text(encoding="utf-8"), re.M | re.S)[0]
    (_, *operations), _, *rows = (line.strip("|").split("|") for line in table.strip().splitlines())
    grants = {}
    for commands, *cells in rows:
        listed = {
            (operation.strip(), name)
            for operation, cell in zip(operations, cells, strict=True)
            for name in re.findall("`(.*?)`", cell)
        }
        listed |= {("Describe", name) for operation, name in listed if operation in ("Read", "Write")}
        grants |= dict.fromkeys(re.findall("`(.*?)`", commands), listed)
    return grants
