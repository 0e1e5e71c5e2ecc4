from plasmkit.agent import define_agent
agent = define_agent(model="openai/scripted", confirm_writes=True)
