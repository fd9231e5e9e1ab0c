const steps = document.querySelectorAll(".step");
const [back, rule, next] = ["back", "rule", "next"].map((id) => document.getElementById(id));

function show(index) {
  rule.selectedIndex = Math.max(0, Math.min(steps.length - 1, index));
  steps.forEach((step, at) => (step.hidden = at !== rule.selectedIndex));
  back.disabled = rule.selectedIndex <= 0;
  next.disabled = rule.selectedIndex >= steps.length - 1;
}

back.onclick = () => show(rule.selectedIndex - 1);
next.onclick = () => show(rule.selectedIndex + 1);
rule.onchange = () => show(rule.selectedIndex);
document.onkeydown = (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move && event.target !== rule) show(rule.selectedIndex + move);
};
show(0);
