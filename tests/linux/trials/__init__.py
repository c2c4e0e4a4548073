"""
A trial is a generator, given the subnet and the kinds of its master and standby. It yields the
name of a step, does the step, and may then yield a dictionary of figures. It raises Failure to
end, or yields a figure named "fault" if the later steps can still be judged.
"""

from rig.play import Trial
from trials import asking, faults, groups, policy, service, start, succession, tenants

IN_ORDER: list[Trial] = [
    start.cold, start.pair, asking.queries, asking.osmtest, faults.cable, faults.trouble,
    faults.adapter, succession.restart, succession.failover, succession.intent,
    succession.split, groups.multicast, policy.partitions, policy.settings, policy.lmc,
    policy.prefix, tenants.index0, tenants.tenants, service.systemd]
TRIALS = {trial.__name__: trial for trial in IN_ORDER}
