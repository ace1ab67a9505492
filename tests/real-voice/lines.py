"""All that the bot says."""

GREETING = "Thanks for calling the plumbing company. How can I help you today?"
FOUND = "I have found your account, and a plumber can come on {day}. Is there anything else?"
PRICES = (
    "We charge a flat fee for every visit, which covers the first hour of work, "
    "and after that we bill by the hour, with parts and materials added at the end, "
    "unless the work is covered by your warranty."
)
FAREWELL = "Thank you for calling, and have a good day. Goodbye."
OTHERWISE = "I understand. Could you tell me a little more about the problem?"
