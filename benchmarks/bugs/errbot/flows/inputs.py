from rig import manifest, start, write

FLOWS = """\
from errbot import BotFlow, botflow


class Garden(BotFlow):
    @botflow
    def harvest(self, flow):
        "Pick the pears."
        flow.connect("echo")

    @botflow
    def prune(self, flow):
        flow.connect("echo")

    @botflow
    def water(self, flow):
        "Fill the can."
        flow.connect("echo")
"""
write("plugins/garden", {"garden.py": FLOWS, "garden.flow": manifest("Garden")})
# errbot looks for flows only where it finds a plugin.
SHED = "import errbot\n\n\nclass Shed(errbot.BotPlugin):\n    pass\n"
write("plugins/garden", {"shed.py": SHED, "shed.plug": manifest("Shed")})
bot = start("Flows", "plugins")
