"""Every constant that was chosen by measuring accuracy. docs/model.md and docs/watch-model.md use them."""

# --- The default model: evidence

# The frequency that stands in for zero in a geometric mean, as in the published model.
EPSILON = 0.001
MIN_SPREAD = 0.05
# Evidence is that of one occurrence in a passage of this share of the normal length.
PASSAGE_SHARE = 0.16
# A label's rate is drawn towards the average label's: always a little, and more for a rarely seen term.
STEADY_PULL, RARE_PULL = 0.08, 0.75

# --- The default model: weights and score

RARITY_FLOOR, CONTRAST_FLOOR = 1.7, 0.6
# A repeated term counts for a little more. So does one near the start, by half as much this many terms on.
REPEAT_POWER, PLACE_BONUS, PLACE_HALVING_TERMS = 0.5, 0.85, 40
PAIR_WEIGHT, SUBJECT_WEIGHT, HOST_WEIGHT = 0.47, 0.55, 0.55
# The weight of a mail's headers grows with the root of its text's terms, so a long text cannot drown them.
FIELD_WEIGHT_PER_ROOT, SHORTEST_TEXT_TERMS, LONGEST_TEXT_TERMS = 0.12, 40, 900
# Evidence counts for EVIDENCE_BASE + EVIDENCE_EXTRA / labels: among many labels it is less reliable.
EVIDENCE_BASE, EVIDENCE_EXTRA = 0.33, 1.4
# Added to the sum of the weights and of their squares, so that a few weak terms make a weak score.
IDLE_WEIGHT, IDLE_SQUARES = 8.0, 120.0
BIAS_RATE = 0.025
SAFE_LEAN = 0.2
# A passage is a run of distinct terms, read with the mail's headers. One that leads the safe label by more
# than DAMNING_LEAD decides, whatever innocent words surround it; but only narrowly, as real mail quotes spam.
STRETCH_TERMS, PASSAGE_STRETCHES = 16, 4
DAMNING_LEAD, NARROW_LEAD = 1.65, 0.02
# A document with this share of character pairs among its terms is in a script without spaces.
UNSPACED_SHARE = 0.25

# --- The default model: learning

# A step aims at this lead over the lesson's closest rivals, and is never larger than the bound.
MARGIN, STEP_SIZE, MAX_RIVALS, MAX_STEP_SIZE = 2.0, 1.15, 3, 2.0
# Lessons that defy a lead above the first figure show how often labels are wrong, or the model is.
CONFIDENT_LEAD, NOISE_PRIOR_LESSONS, MODEL_ERROR_SHARE, MAX_NOISE = 1.2, 20, 0.01, 0.15
TRUST_LOG_ODDS_PER_LEAD, MIN_TRUST = 2.0, 0.05
# A passage of a safe message that leads the safe label by more than this takes a step of its own.
TOLERATED_PASSAGE_LEAD = 0.2
# A remembered label that leads by less than the first gets the second.
SHAKY_LEAD, REMEMBERED_LEAD = 1.5, 3.0
# Shuffled passes over a batch. From the second on, each lesson is sized again against all the others.
REHEARSALS = 3

# --- The default model: repair

# A lesson that comes or goes earns this many visits to stored lessons, and more for each unit of its step.
VISITS_PER_LESSON, VISITS_PER_STEP = 3, 150
# Visits are saved up until there are this many, but never beyond so many rounds of the lessons.
FEWEST_VISITS, MAX_ROUNDS = 32, 3
# Lessons that grew against ones now gone prop each other up, and take more rounds, up to so many visits.
MAX_ROUNDS_AFTER_LOSS, MAX_VISITS_AFTER_LOSS = 20, 50_000
# A visit that would change no step by more than this changes nothing.
STEP_TOLERANCE = 0.05

# --- The default model: familiarity

# A word is common if more than this share of the lessons hold it.
COMMON_SHARE = 0.01
# The share of known word pairs is taken as if there were this many more, all unknown.
UNSEEN_PHRASES = 10
# Any verdict is unsure unless the shares of known pairs and of common words, as parts of these, sum to 1.
ENOUGH_KNOWN, ENOUGH_COMMON = 0.73, 0.19
# The lead that a verdict against the safe label needs: less with known pairs, and more for a short text or a
# label that has more lessons.
STRANGE_LEAD, LEAD_PER_KNOWN, SHORTNESS_LEAD, LEAD_PER_SKEW, MAX_SKEW = 1.5, 1.1, 1.5, 0.34, 1.2

# --- Users

# A message is compared with a user's latest reports, by the first terms of each.
COMPARED_REPORTS, SKETCHED_TERMS = 1_000, 400
# Likeness counts from the first figure on, and decides alone at that much more.
CHANCE_LIKENESS, DECISIVE_LIKENESS = 0.1, 0.4
# Reports that speak so strongly make a message familiar.
REASSURING_STRENGTH = 0.7
# Of a user's latest reports, only so many that are this much alike teach the shared model.
RECALLED_REPORTS, SHARED_REPEATS, REPEAT_LIKENESS = 200, 2, 0.25
# Nothing speaks against a report until its label, and other people, have this many lessons.
ESTABLISHED_LESSONS = 30
# A report against a greater lead teaches it only if, among the latest of all users, another's is this alike.
CONTESTING_LEAD, WITNESS_REPORTS, WITNESS_LIKENESS = 1.0, 2_000, 0.25

# --- Probability and the unsure band

# Before any verdict is checked: in the default model by the lead, in the published ones by its logarithm.
PRIOR_LOG_ODDS_PER_LEAD, PRIOR_LOG_ODDS_PER_LOG_LEAD = 2.5, 1.2
# The prior counts in each bin as this many verdicts.
PRIOR_VERDICTS = 8.0
# This much of the prior always stays, so that a greater lead always means a greater probability.
PRIOR_SHARE = 0.01
# The first is for a model without a safe label. A verdict against one is the costliest to get wrong.
THRESHOLD, THRESHOLD_FOR_SAFE, THRESHOLD_AGAINST_SAFE = 0.6, 0.9, 0.93

# --- Watches: terms

STEM_LETTERS, PAIRED_STORY_WORDS = 6, 150
# Added to ln(1 + count) for a term in the title, and near the start: by half this many words on.
TITLE_BONUS, LEAD_BONUS, LEAD_WORDS = 0.63, 1.4, 20
NUMBER_WEIGHT, STEM_PAIR_WEIGHT = 0.24, 0.75
# A story's weights are only partly scaled to one length, as a long story on a subject also wanders from it.
USUAL_LENGTH, LENGTH_POWER, IDLE_STORY_SQUARES = 20.0, 0.29, 10.0

# --- Watches: the background

# Every story joins the sample until it has the first size; then the share falls with the cube of its size.
EAGER_SAMPLE, MAX_SAMPLE = 160, 1_000
BACKGROUND_SIZES = (30, 45, 67, 100, 150, 225, 337, 505, 757)
# The sample lags the stream. While it is small, a much larger batch lends some of its own stories.
MIN_STAND_IN, MAX_STAND_IN = 32, 300
# The sample starts from this many imagined stories. Each has a common, an everyday or any other word with
# these probabilities.
PRIOR_STORIES = 45
COMMON_PROBABILITY, EVERYDAY_PROBABILITY, WORD_PROBABILITY = 0.7, 0.2, 0.01

# --- Watches: the subject

# The description and the query's words weigh as much as so many stories, and are shared as by this many.
SEED_MASSES, SEED_PRESENCE = (1.2, 3.9), 1.7
# A term's weight is a power of its surplus over so many times the ordinary, and of the stories that have it.
ORDINARY_SHARE, SURPLUS_POWER, SHARING_POWER = 3.6, 1.3, 1.3
# A story of the background lends its words from the first of these scores on, and fully from the second.
MAX_LENDERS, LENDING_SCORES = 6, (0.7, 2.1)
LENT_MASS, LENT_PRESENCE, HALF_LENDING_LESSONS = 0.98, 0.42, 3.1
BAR = 0.131
LEAST_SPREAD, USUAL_SPREAD, SPREAD_POWER = 0.01, 0.045, 0.19
LEAST_LIKENESS, USUAL_LIKENESS, LIKENESS_POWER, HALF_CONFIDENT_LESSONS = 0.05, 0.35, 0.44, 4.2
# A description's words were chosen, so little of the background is needed to trust them.
MAX_DESCRIBED_UNCERTAINTY = 0.33
# These three move the bar's logarithm.
UNCERTAIN_LIFT, DESCRIBED_EASE, TAUGHT_EASE, HALF_EASE_LESSONS = 2.0, 0.27, 0.82, 5

# --- Watches: the score

# What the subject gives a story at the bar; for a watch that selects no stories, and for one that does.
SUBJECT_SCALES = 0.8, 0.84
# A story that the watch's query or label selects starts this far above zero, and a little more the stronger
# the match is. Any other must pass the bar, and by this much more if it missed a query or label.
HEAD_START, STRENGTH_WEIGHT, UNSELECTED_BAR = 0.25, 0.1, 0.31
# A story is half way to full strength when this share of its words are the query's.
HALF_STRENGTH_SHARE, TITLE_MENTIONS = 0.02, 3
# A term counts only if its weight exceeds a floor that grows with its share of the sample. This silences
# the common words that every watch has met, which would be nearly all of the work of matching.
LEAST_WEIGHT, FLOOR_PER_SHARE, MAX_FLOORED_SHARE = 0.025, 1.2, 0.5
# At either end of `sensitivity`: the bar's factor, and the change in a selected story's start. At the low
# end, a query's match also needs this strength.
BAR_LEAN, SELECTED_LEAN, CAUTIOUS_STRENGTH = 3.0, 0.5, 0.6

# --- Watches: learning

# For an irrelevant lesson, a relevant one, and one of the stories of the background that come closest.
WATCH_MARGINS, WATCH_COSTS = (3.5, 2.4, 0.66), (4.6, 6.5, 0.013)
RIVAL_STORIES, FITTING_PASSES = 40, 6
# How freely lessons move a pair, and a term of the description or of the query, beside any other word.
PAIR_FREEDOM, DESCRIBED_FREEDOM, QUERIED_FREEDOM = 1.3, 0.13, 0.14
BLAME_FOCUS, RELEVANT_COUNTERWEIGHT = 1.4, 5.7
SELECTED_BIAS, HALF_BIAS_LESSONS = 0.53, 1.9
# A lesson's own story ends at least this far on its side.
LEAST_LEAD = 0.3

# --- Watches: copies

# Replaced word pairs allowed: a share of those beyond a number. One replaced word spoils two pairs.
SAME_HEADLINE_ALLOWANCE, OTHER_HEADLINE_ALLOWANCE = (0.25, 16), (0.12, 30)
# A lead is new if it has more new pairs than this, and than this share of its own.
NEW_LEAD_PAIRS, NEW_LEAD_SHARE = 6, 0.34
# A lead too short for that is new from this share on.
SURELY_NEW_LEAD_SHARE = 0.6
# A story follows another that has its headline, or half of at least so many of its pairs.
FEWEST_SHARED_PAIRS = 16
# Under another headline, a text that holds a much shorter one is a digest or a reply, not a copy.
MIN_LENGTH_RATIO = 0.5
