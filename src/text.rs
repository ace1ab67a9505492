//! Small tests of text, and text made safe to print.

/// Whether `name`, in any case, holds one of `parts`, which have spaces between them.
pub fn has_part(name: &str, parts: &str) -> bool {
    let name = name.to_lowercase();
    parts.split(' ').any(|part| name.contains(part))
}

/// Makes control characters visible, so that no reply can move the cursor or recolour the terminal.
pub fn printable(text: &str) -> String {
    let is_control =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().fold(String::with_capacity(text.len()), |mut out, c| {
        match c {
            '\n' | '\t' => out.push(c),
            _ if is_control(c) => out.extend(c.escape_default()),
            _ => out.push(c),
        }
        out
    })
}
