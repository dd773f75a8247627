"""English function words, which the published methods leave out."""

STOP_WORDS = """
a about above across after again against all almost along already also although always am among an and
another any anyone anything are around as at be became because become been before being below between both
but by can cannot could d did do does doing don done down during each either else enough etc even ever every
few for from further get had has have having he her here hers herself him himself his how however i if in
into is it its itself just least less ll m many may me might more most much must my myself neither never no
nor not nothing now of off often on once one only onto or other others our ours ourselves out over own per
perhaps rather re s same several shall she should since so some someone something still such t than that the
their theirs them themselves then there therefore these they this those though through thus to together too
toward under until up upon us ve very via was we well were what whatever when where whether which while who
whom whose why will with within without would yet you your yours yourself yourselves
"""
