# shellcheck shell=bash
# Writes a trace with one event, and reads it back.
python - <<'PYTHON'
import otf2

with otf2.writer.open("trace", timer_resolution=1) as trace:
    node = trace.definitions.system_tree_node("node")
    process = trace.definitions.location_group("process", system_tree_parent=node)
    trace.event_writer("thread", group=process).enter(1, trace.definitions.region("work"))
PYTHON
otf2-print trace/traces.otf2 | grep 'ENTER.*work'
