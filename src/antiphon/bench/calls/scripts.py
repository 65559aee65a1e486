"""The benchmark's dialogues. They are model-written.

They are not held out from the end-of-turn model. Its templates, training/answers.toml, generate
eight of the short answers word for word: the first three of `ANSWERS`, and all of `OVERLAPPING`
but "By courier." They also have the forms of the `DICTATED` lines, and five of their questions.
"""

TAKING_ORDERS = "Coming up. Anything else?"
GOODBYE = "Thank you, that is noted."

# (the agent's question, a whole answer, a question said in its place)
ANSWERS = (
    ("And who will be wearing it?", "It's for my brother.", "Does it come in blue?"),
    ("Which day shall I put you down for?", "Tuesday.", "Are you open on Sunday?"),
    ("How many will be dining?", "There are five of us.", "Is there a children's menu?"),
    ("What is wrong with the heater?", "It makes a rattling noise.", "When can someone come?"),
    ("Where did you buy it?", "At the shop in Bristol.", "Do I need the receipt?"),
    ("Would you like to add insurance?", "No, thank you.", "How much does it cost?"),
    ("When did the pain start?", "About three days ago.", "Should I see a doctor?"),
    ("What colour is the car?", "It's dark green.", "Where can I park?"),
    ("How will you be paying?", "By credit card.", "Do you take cash?"),
    ("Why are you sending it back?", "The sleeves are too long.", "How long does a refund take?"),
    ("What kind of room would you like?", "A double with a sea view.", "Is breakfast included?"),
    ("Is the light on the router green?", "No, it's flashing red.", "Where is the reset button?"),
)

# (the agent's question, the answer's pieces, with a pause between each two)
DICTATED = (
    ("Could you spell your last name for me?", ("K, O, W,", "A, L,", "S, K, I.")),
    ("How is that spelled?", ("It's N, G,", "U, Y,", "E, N.")),
    ("Please spell the surname on the card.", ("Harlow.", "H, A, R,", "L, O, W.")),
    ("May I have your date of birth?", ("The fourth of May.", "Nineteen eighty two.")),
    ("And your date of birth?", ("March.", "Seventeenth.", "Nineteen ninety one.")),
    ("When was the policy holder born?", ("June the ninth.", "Two thousand and one.")),
    ("What's a good number for you?", ("Four one five.", "Five five five.", "Zero one three two.")),
    ("Your mobile number, please?", ("Oh seven seven oh oh.", "Nine oh oh.", "One two three.")),
    ("How can I help?", ("Call me back on two one two.", "Five five five.", "Zero one nine nine.")),
    ("Where are we delivering to?", ("Eighteen Birch Road.", "Norwich.", "N, R, two, four, T, P.")),
    ("What's the address?", ("Two hundred.", "Lakeside Avenue.", "Portland, Oregon.")),
    ("Can I get your home address?", ("Flat three.", "Nine Mill Lane.", "Glasgow.")),
)

# (the agent's question, an answer begun over its end)
OVERLAPPING = (
    ("I have a table at seven. Shall I go ahead and book that for you?", "Okay."),
    ("That will take a minute. Do you mind if I put you on hold?", "Sure."),
    ("There are two seats left. Would you like the aisle or the window seat?", "The window seat."),
    ("So that is two tickets for Friday evening, is that right?", "Yeah."),
    ("We can send it today. Do you want it by post or by courier?", "By courier."),
    ("I found your account. Are you calling about the last bill?", "Right."),
)

LONG_REPLY = (
    "Leave the station by the north exit and cross the square. Keep the fountain on your left, "
    "and follow the river until you reach the second bridge. Cross it, and take the steps up to "
    "the old market. Our office is the grey building behind the bakery. Ring the bell marked "
    "reception, and someone will let you in. If you are early, there is a garden at the back "
    "where you are welcome to wait. The whole walk takes about a quarter of an hour."
)

SURNAMES = (
    "Anderson Kowalski Nguyen Patel Murphy Schneider Rossi Ibrahim Johansson Takahashi Fernandez "
    "Campbell Novotny Adeyemi Lefebvre Sullivan Petersen Chaudhry Marquez Whitaker Horvath Jenkins "
    "Ozturk Blackwood Moreau Vandenberg Douglas Ferreira Kaplan Zimmerman Griffiths Papadakis "
    "Bergstrom Maxwell Odhiambo Thornton Silva Jacobsen Quinlan Dawson Yamamoto Bianchi Fletcher "
    "Hussain Volkov Pritchard Cavendish Espinoza Lockhart Webb"
).split()
