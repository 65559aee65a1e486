"""The closed classes of English words that requests are read by."""

import regex


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ARTICLES = _set("a an the")
WH_WORDS = _set(
    "what what's whats which who who's whose when when's where where's why how how's hows"
)
AUXILIARIES = _set("is are was were am do does did can could should would will has have")
PREPOSITIONS = _set(
    "in at near around on to from for of about with into between by against versus vs during"
)
SUBJECTS = _set("i i'm i'd i'll i've we we're we'd we'll we've you you're he she they it's that's")
PRONOUNS = SUBJECTS | _set("me us him her them it that this these those yourself mine yours")
FILLERS = _set("um umm uh uhh er erm hmm oh ah well okay ok hey hi hello please thanks yeah")
FUNCTION_WORDS = (
    ARTICLES
    | WH_WORDS
    | AUXILIARIES
    | PREPOSITIONS
    | PRONOUNS
    | FILLERS
    | _set("and or but if so then also just be been being there any some my your our their his its")
)
# Verbs that start a request and are seldom the second half of a pair of nouns.
REQUEST_VERBS = _set(
    "add book bring buy call cancel check compare convert delete don't explain find get give help "
    "keep leave let let's list look make order play pull put read recommend remind remove search "
    "see send set show start stop suggest tell text turn"
)
DAYS = _set(
    "today tonight tomorrow yesterday now monday tuesday wednesday thursday friday saturday sunday "
    "weekend week month year january february march april june july august september october "
    "november december"
)
DAY_PARTS = _set("morning afternoon evening night noon midnight")
TIME_MODIFIERS = _set("this next last right")
CURRENCIES = _set(
    "dollar dollars euro euros pound pounds sterling yen yuan peso pesos rupee rupees franc francs "
    "krona krone kronor rouble roubles ruble rubles baht lira rand dirham dirhams zloty"
)
NUMBERS = {
    word: value
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
        "fifteen sixteen seventeen eighteen nineteen".split()
    )
} | {
    word: 10 * tens
    for tens, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)
}
SCALES = {"hundred": 100, "thousand": 1000, "million": 1_000_000}

# Signs stay with their word: "-5" is not "5", and "C++" is not "C".
# Unlike `re`, `regex` keeps a vowel sign in its word, so two Hindi queries do not look the same.
_WORD = regex.compile(r"(?:(?<!\w)-(?=\d))?[$£€]?\w+(?:(?:'|[.,:/](?=\d))\w+)*[%+#]*|(?<=\s)[+*/]")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold().replace("’", "'"))


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in FUNCTION_WORDS]
