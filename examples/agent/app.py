"""A returns agent with four tools. It looks up the customer, and never uses what it learns."""

import json
from pathlib import Path

from sureval import AgentCheckpoint, AgentStep, AgentTrajectory, RecordedTools, current_case

SHOP = json.loads((Path(__file__).parent / "data/shop.json").read_text(encoding="utf-8"))

TOOLS = {
    "get_order": lambda order_id: SHOP["orders"][order_id],
    "get_customer": lambda customer_id: SHOP["customers"][customer_id],
    "get_policy": lambda category: {"return_days": SHOP["return_days"][category]},
    "refund": lambda order_id, amount: {"receipt": f"R-{order_id}", "amount": amount},
}


def decide(request, use):
    """The agent's loop. `use` runs a tool, and gives None for a call that a replay leaves out."""
    order = use("get_order", order_id=request["order_id"])
    if order is None:
        return "escalated"
    use("get_customer", customer_id=order["customer_id"])
    policy = use("get_policy", category=order["category"])
    if policy is None:
        return "escalated"
    if order["days_ago"] > policy["return_days"]:
        return "declined"
    receipt = use("refund", order_id=request["order_id"], amount=order["amount"])
    return "refunded" if receipt else "escalated"


def status_of(decision):
    return "failure" if decision == "escalated" else "success"


class ReturnsAgent:
    def __call__(self, request):
        steps = []

        def record(kind, **fields):
            steps.append(AgentStep(index=len(steps) + 1, kind=kind, **fields))

        def use(tool, **arguments):
            record("tool_call", tool_name=tool, arguments=arguments)
            result = TOOLS[tool](**arguments)
            record("tool_result", tool_name=tool, result=result)
            return result

        decision = decide(request, use)
        record("final", result=decision)
        start = AgentCheckpoint(checkpoint_id="start", kind="checkpoint", payload=request)
        current_case().agent_trajectory(
            AgentTrajectory(steps=steps, terminal_status=status_of(decision), checkpoints=[start])
        )
        return {"decision": decision}

    async def replay(self, trajectory, *, checkpoint, change):
        """The same loop on recorded answers, so that no order is refunded a second time."""
        tools = RecordedTools(trajectory, checkpoint=checkpoint, change=change)

        def use(tool, **arguments):
            return None if tools.is_dropped(tool, arguments) else tools.call(tool, arguments)

        return tools.tail(status_of(decide(checkpoint.payload, use)))


agent = ReturnsAgent()
