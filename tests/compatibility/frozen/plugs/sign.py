from pydantic import BaseModel

from plasmkit.plugs import Context, Message, Next, Outcome, define_plug


class Inputs(BaseModel):
    name: str


@define_plug(name="acme/sign", inputs=Inputs)
async def plug(ctx: Context[Inputs], message: Message, next: Next) -> Outcome:
    if message.method == "session/prompt":
        line = {"type": "text", "text": ctx.inputs.name}
        message = message.with_params(prompt=[*message.params["prompt"], line])
    return await next(message)
