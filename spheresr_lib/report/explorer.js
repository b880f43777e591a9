// The explorer's controls. One request is in flight at a time, so a drag never builds up a queue.
const WIDEST = { perspective: 150, fisheye: 360, "dual-fisheye": 360 };

function render({ model, el }) {
  const wanted = {};
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const bar = add(el, "div", { style: "display: flex; gap: 1.5em; margin-bottom: .5em" });
  const image = add(el, "img", { draggable: false, style: "max-width: 100%; cursor: grab; touch-action: none" });
  const caption = add(el, "div", { role: "status" });
  let waiting = false;

  function ask() {
    if (waiting || Object.keys(wanted).every((key) => wanted[key] === model.get("state")[key])) return;
    waiting = true;
    model.set("state", { ...wanted });
    model.save_changes();
  }

  function show() {
    const { state, jpeg } = model.get("frame");
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(new Blob([jpeg], { type: "image/jpeg" }));
    caption.textContent = `Left: bicubic. Right: ${state.model}. ${state.to}, yaw ${state.yaw}°, pitch ${state.pitch}°`;
    caption.textContent += state.to in WIDEST ? `, ${state.fov}° across` : "";
    if (!waiting) adopt(state); // Python has steered
    waiting = false;
    ask();
  }

  const control = (text, tag, properties) => add(add(bar, "label", { textContent: `${text} ` }), tag, properties);
  const menus = { model: control("Model", "select"), to: control("Projection", "select") };
  const fov = control("Field of view", "input", { type: "range", min: 10 });
  for (const [key, menu] of Object.entries(menus)) {
    for (const choice of model.get("choices")[key]) menu.add(new Option(choice));
  }

  function adopt(state) {
    Object.assign(wanted, state);
    for (const [key, menu] of Object.entries(menus)) menu.value = state[key];
    Object.assign(fov, { max: WIDEST[state.to] ?? 360, value: state.fov, disabled: !(state.to in WIDEST) });
  }

  bar.oninput = () => {
    const to = menus.to.value;
    const usual = to === "perspective" ? 70 : 180;
    adopt({ ...wanted, model: menus.model.value, to, fov: to === wanted.to ? fov.valueAsNumber : usual });
    ask();
  };
  image.onpointerdown = (down) => {
    const { yaw, pitch } = wanted;
    const degrees = (2 * (fov.disabled ? 360 : wanted.fov)) / image.clientWidth;
    image.setPointerCapture(down.pointerId);
    image.onpointermove = (move) => {
      wanted.yaw = Math.round(yaw - (move.clientX - down.clientX) * degrees) % 360;
      wanted.pitch = Math.max(-90, Math.min(90, Math.round(pitch + (move.clientY - down.clientY) * degrees)));
      ask();
    };
  };
  image.onlostpointercapture = () => (image.onpointermove = null);
  model.on("change:frame", show);
  show();
}

export default { render };
