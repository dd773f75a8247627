"""Words that are taken to be common until the sample of the stream shows how common they are.

The lists are model-written. Without them, five examples would seem to be about "the", "der" or "的".
"""

from gampo.model.text.stop_words import STOP_WORDS

_BY_LANGUAGE = {
    "Arabic": "في من على إلى أن عن مع هذا هذه التي الذي ما لا بعد كان قال",
    "Chinese": "的 了 在 是 和 有 不 一 为 这 个 上 也 就 到 说 与 对 将 等 中 我 你 他 们 以 及 都 会",
    "Dutch": "de het een van en op te dat die voor met zijn niet aan er om ook als bij door naar uit wordt",
    "English": STOP_WORDS + " said says",
    "French": "le la les l un une des du et est en que qui dans pour sur au aux par pas ne se ce il elle "
    "avec plus son sa ses ont été à qu",
    "German": "der das den dem des ein eine einen einem einer und ist sind von zu zum zur mit auf für im "
    "nicht sich auch es er sie wir bei nach aus wie wird werden wurde hat haben dass um über vor noch",
    "Hindi": "के का की में है और से को ने पर कि यह एक भी हैं था लिए",
    "Italian": "di che è gli della delle dei del nel nella alla non si sono ha anche più da",
    "Japanese": "の に は を た が で て と し れ さ い る か な も す ま っ ら り こ う した して ます です",
    "Polish": "w z na się nie że jest od po przez dla jak oraz",
    "Portuguese": "o os um uma em dos das ao com não foi mais pelo pela e",
    "Russian": "и в во не на с со что по к из за от о об для как это а но у до он она они был будет также",
    "Spanish": "el los las una y por con para al su sus lo como más fue han",
}
COMMON_WORDS = " ".join(_BY_LANGUAGE.values())

# Less common than those, but at home in a story on any subject.
EVERYDAY_WORDS = """
according added ago april august back based billion come company current day days december due earlier early
eight end expected february first five four friday go going good government group help high higher including
january july june know large last late later like long low lower made major make march million monday month
months national need new news next nine november number october official officials part people percent recent
report reported reports saturday say second see september set seven six spokesman state statement sunday take
taken ten think third three thursday time times today told total tuesday two use used want way wednesday week
weeks work world year years yesterday
"""

_NUMBERS = "two three four five six seven eight nine ten eleven twelve"
# A copy that has one of these in the place of another says something else. Those in one group are alike.
TELLING_WORDS = [
    "up rose rise rises risen higher gain gains gained increase increased increases raised profit surplus",
    "down fell fall falls fallen lower loss losses decrease decreased decreases lowered cut deficit",
    "approved approves accepted accepts won wins guilty convicted confirmed confirms passed buy buys bought",
    "rejected rejects refused refuses lost loses acquitted cleared denied denies failed sell sells sold",
    *(f"{word} {number}" for number, word in enumerate(_NUMBERS.split(), 2)),
    "hundred",
    "thousand",
    "trillion",
    "million mln",
    "billion bln bn",
]
NEGATIONS = "not no never t cannot"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
