"""Follow-up questions on one problem: what limits it, what a change costs, and what else is good."""

import mapopt

projects = {"bridge": (100, 10), "depot": (88, 10), "ferry": (42, 5), "school": (30, 4), "well": (9, 2)}
model = mapopt.Model("max")
x = model.add_binaries(projects)
model.add_objective([value for value, _ in projects.values()] @ x)
model.add_constraint([cost for _, cost in projects.values()] @ x <= 17, name="budget")


def chosen(result):
    return " ".join(name for name, taken in result.solution["assignment"].items() if taken)


best = mapopt.solve(model, k_best=3)
for each in best.alternatives:
    print(f"{each.objective:g}: {chosen(each)}")

print(best.constraints["budget"])
for change in 1, 3:
    print(best.sensitivity("budget", change))

variant = model.copy()
variant.fix("depot")
again = mapopt.solve(variant, warm_start=best)
print(f"insisting on the depot costs {best.objective - again.objective:g}: {chosen(again)}")

variant.add_constraint("ferry + school >= 1")
variant.add_constraint("bridge >= depot")
print("these conflict:", mapopt.solve(variant).conflict)
