# Turns a line of EVA's faithfulness.jsonl into a label. The ratings are by EVA's human labellers. See eva.md.

{
  call: "eva-\(.id)",
  check: "faithful",
  "label": (if .expected_rating == 3 then "pass" else "fail" end),
  rating: .expected_rating
}
