//! Draws any tree with `+-` and `:-`.

use crate::with_stack;

/// One node of a drawing.
pub struct Line<N> {
    pub text: String,
    /// Trees that belong to the node without being its inputs, such as subqueries. They are drawn a level deeper.
    pub inner: Vec<N>,
    pub children: Vec<N>,
}

/// A line for each node, parents first, each ending in a newline.
pub fn print_tree<N>(root: N, describe: &mut dyn FnMut(N) -> Line<N>) -> String {
    let mut out = String::new();
    draw(root, "", describe, &mut out);
    out
}

/// `margin` precedes every line beneath the node's own.
fn draw<N>(node: N, margin: &str, describe: &mut dyn FnMut(N) -> Line<N>, out: &mut String) {
    let Line { text, inner, children } = describe(node);
    out.push_str(&text.replace('\n', "\\n"));
    out.push('\n');
    let inner_margin = format!("{margin}{}", if children.is_empty() { "   " } else { ":  " });
    for (nodes, margin) in [(inner, inner_margin.as_str()), (children, margin)] {
        let mut nodes = nodes.into_iter().peekable();
        while let Some(node) = nodes.next() {
            let (branch, below) = if nodes.peek().is_some() { (":- ", ":  ") } else { ("+- ", "   ") };
            out.extend([margin, branch]);
            with_stack(|| draw(node, &format!("{margin}{below}"), describe, out));
        }
    }
}
