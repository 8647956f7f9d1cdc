"""An agent's whole loop: recall, act, report. Run it twice, and the track record grows."""

import shutil

from hardwon import Memory, Method

with Memory.open(".hardwon", actor="ops-agent", role="agent") as memory:
    memory.add(Method(id="check-disk", title="Check how full a disk is", steps=["Read the usage of the root volume"]))

    with memory.run("is the disk running out of space?") as run:
        print(run.packet.to_prompt(max_tokens=400))  # what you would give your model
        run.use(run.packet.methods[0].id)
        usage = run.tool(shutil.disk_usage)("/")
        run.finish("success" if usage.total else "failure")

    print(memory.get("check-disk").track)
