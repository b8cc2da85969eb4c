"""A race's rows as Markdown.

The speed-up over a peer is the ratio of geometric means of the time to a proof, each time plus 10 ms, over
the instances that the peer proves. A run of mapopt's without a proof counts as the limit.
"""

from statistics import geometric_mean

from benchmarks.answers import Answer, by_instance, table

SHIFT = 0.01  # seconds added to each time, so that the shortest runs do not decide a mean
OURS, AS_OPB = "mapopt", "mapopt-opb"

Group = dict[str, Answer]


def _shifted(answer: Answer, seconds: float) -> float:
    return SHIFT + (seconds if answer.proved else answer.limit)


def speed_up(groups: list[Group], peer: str) -> float | None:
    pairs = [(group[OURS], group[peer]) for group in groups if {OURS, peer} <= group.keys()]
    ratios = [
        _shifted(theirs, theirs.seconds) / _shifted(ours, ours.seconds)
        for ours, theirs in pairs
        if theirs.proved
    ]
    return geometric_mean(ratios) if ratios else None


def summary(answers: list[Answer]) -> str:
    suites = dict.fromkeys(answer.suite for answer in answers)
    return "\n\n".join(
        _suite(suite, by_instance(each for each in answers if each.suite == suite)) for suite in suites
    )


def _suite(suite: str, groups: list[Group]) -> str:
    rows = []
    for solver in dict.fromkeys(solver for group in groups for solver in group):
        own = [group[solver] for group in groups if solver in group]
        ratio = None if solver in (OURS, AS_OPB) else speed_up(groups, solver)
        proofs = f"{sum(answer.proved for answer in own)} of {len(own)}"
        rows.append([solver, proofs, "" if ratio is None else f"{ratio:.2f}x"])
    remarks = [*_shares(groups), *(remark for group in groups for remark in _losses(group))]
    lines = "\n".join(f"- {remark}" for remark in remarks)
    return f"## {suite}\n\n{table(['Solver', 'Proofs', 'Speed-up of mapopt'], rows)}\n\n{lines}".rstrip()


def _shares(groups: list[Group]) -> list[str]:
    remarks = []
    if ours := [group[OURS] for group in groups if OURS in group and not group[OURS].note]:
        share = sum(answer.highs_seconds for answer in ours) / sum(answer.seconds for answer in ours)
        remarks.append(f"Share of mapopt's time inside HiGHS: {share:.1%}")
    pairs = [(group[OURS], group[AS_OPB]) for group in groups if {OURS, AS_OPB} <= group.keys()]
    ratios = {
        native.instance: _shifted(opb, opb.solve_seconds) / _shifted(native, native.solve_seconds)
        for native, opb in pairs
        if (native.proved or opb.proved) and not (native.note or opb.note)
    }
    if ratios:
        mean, worst = geometric_mean(ratios.values()), max(ratios, key=ratios.__getitem__)
        remarks.append(
            f"Solve time as OPB: {mean:.2f}x the native one; at worst {ratios[worst]:.2f}x, on {worst}"
        )
    return remarks


def _losses(group: Group) -> list[str]:
    remarks = [
        f"{answer.instance}: {answer.solver} {answer.note}" for answer in group.values() if answer.note
    ]
    if (ours := group.get(OURS)) is None:
        return remarks
    peers = [answer for solver, answer in group.items() if solver not in (OURS, AS_OPB)]
    if not ours.proved and (provers := [peer.solver for peer in peers if peer.proved]):
        remarks.append(f"{ours.instance}: proved by {', '.join(provers)}, not by mapopt")
    best = min(peers, key=lambda peer: peer.loss(0.0), default=None)
    if best and best.objective is not None and ours.loss(best.objective) > ours.slack(best.objective):
        remarks.append(
            f"{ours.instance}: mapopt's {ours.objective} is worse than {best.solver}'s {best.objective}"
        )
    return remarks
