//! What a terminal would show: text, wrapping, and the few sequences that a live view uses.

/// The rows that are not blank, including those that have scrolled away.
pub fn render(output: &str, width: usize) -> String {
    let (mut rows, mut row, mut column) = (vec![Vec::new()], 0_usize, 0);
    let mut chars = output.chars();
    while let Some(c) = chars.next() {
        match c {
            '\r' => column = 0,
            '\n' => row += 1,
            '\x1b' => {
                let mut argument = String::new();
                let command = chars.by_ref().skip(1).find(|c| {
                    argument.extend(c.is_ascii_digit().then_some(*c));
                    c.is_ascii_alphabetic()
                });
                let count = argument.parse().unwrap_or(1);
                match command {
                    Some('A') => row = row.saturating_sub(count),
                    Some('B') => row += count,
                    Some('K') if count == 2 => rows[row].clear(),
                    Some('m' | 'h' | 'l') | None => {}
                    Some(other) => panic!("unknown sequence {argument}{other} in {output:?}"),
                }
            }
            _ => {
                if column == width {
                    (row, column) = (row + 1, 0);
                    rows.resize(rows.len().max(row + 1), Vec::new());
                }
                let cells = &mut rows[row];
                cells.resize(cells.len().max(column + 1), ' ');
                cells[column] = c;
                column += 1;
            }
        }
        rows.resize(rows.len().max(row + 1), Vec::new());
    }
    let rows = rows.iter().map(|cells| String::from_iter(cells).trim_end().to_owned());
    rows.filter(|row| !row.is_empty()).map(|row| row + "\n").collect()
}
