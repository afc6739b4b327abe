// The words, buttons and sliders over the view. Names are only ever set as text.
import type { Navigation } from "./navigation";
import { element, onMap, scene, shown } from "./scene";

const { words, changes } = scene;
const isTouched = matchMedia("(pointer: coarse)").matches;

function fixed(value: number, decimals: number, useGrouping = true): string {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (Number(value.toFixed(decimals)) + 0).toLocaleString(undefined, {
    ...digits,
    useGrouping,
  });
}

export function fail(word: string): void {
  Object.assign(element("message"), { hidden: false, textContent: words[word] });
  for (const part of document.querySelectorAll<HTMLElement>("nav, footer")) part.hidden = true;
}

export function label(): void {
  element("title").textContent = scene.title;
  for (const part of document.querySelectorAll<HTMLElement>("[data-word], [data-tip]")) {
    const { word, tip } = part.dataset;
    if (word) part.textContent = words[word];
    if (tip) part.title = part.ariaLabel = words[tip];
  }
  for (const id of ["volumes", "cutFill", "comparison"]) element(id).hidden = !changes;
  element("allowances").textContent = changes?.allowances ?? "";
  const swatches = { cut: scene.cutColour, fill: scene.fillColour, net: "transparent" };
  for (const [index, [word, swatch]] of changes ? Object.entries(swatches).entries() : []) {
    const [name, amount] = [document.createElement("dt"), document.createElement("dd")];
    name.textContent = words[word];
    name.style.setProperty("--swatch", swatch);
    amount.textContent = `${fixed(changes?.volumes[index] ?? 0, 0)} ${changes?.unit}`;
    element("volumes").append(name, amount);
  }
}

export function connect(navigation: Navigation, changed: () => void): void {
  const toggle = (id: string, isOn: boolean) => {
    element(id).ariaPressed = `${isOn}`;
    element("view").focus();
    changed();
  };
  const walk = (isWalking: boolean) => {
    navigation.walk(isWalking);
    element("forward").hidden = element("back").hidden = !isWalking;
    toggle("walk", isWalking);
  };
  element("walk").onclick = () => walk(!navigation.isWalking);
  element("north").onclick = () => navigation.faceNorth();
  element("home").onclick = () => {
    walk(false);
    navigation.showAll();
  };
  addEventListener("keydown", ({ key }) => key === "Escape" && walk(false));
  for (const [id, code] of Object.entries({ forward: "KeyW", back: "KeyS" })) {
    element(id).onpointerdown = () => navigation.held.add(code) && changed();
    element(id).onpointerup = element(id).onpointerleave = () => navigation.held.delete(code);
  }
  element("cutFill").onclick = () => {
    shown.cutFill.value = 1 - shown.cutFill.value;
    toggle("cutFill", shown.cutFill.value === 1);
  };
  const [exaggeration, after] = ["exaggeration", "after"].map(element<HTMLInputElement>);
  const follow = () => {
    navigation.exaggerate(exaggeration.valueAsNumber / shown.exaggeration.value);
    shown.exaggeration.value = exaggeration.valueAsNumber;
    shown.after.value = after.valueAsNumber;
    element("factor").textContent = `×${fixed(exaggeration.valueAsNumber, 1)}`;
    changed();
  };
  exaggeration.oninput = after.oninput = follow;
  follow();
}

export interface Spot {
  x: number;
  z: number;
  height: number;
  change: number;
}

export function report(navigation: Navigation, spot: Spot | null): void {
  element("needle").style.rotate = `${navigation.heading + scene.north}rad`;
  let text = words[navigation.isWalking ? "walkHelp" : isTouched ? "touchHelp" : "orbitHelp"];
  if (spot) {
    const length = (value: number) => `${fixed(value, 2, false)} ${scene.heightUnit}`.trim();
    const parts = [
      length(spot.height * scene.sign),
      ...onMap(spot.x, spot.z).map((value) => fixed(value, scene.decimals, false)),
    ];
    if (Math.abs(spot.change) >= 0.005)
      parts.push(`${words[spot.change < 0 ? "cut" : "fill"]} ${length(Math.abs(spot.change))}`);
    text = parts.join("  ·  ");
  }
  element("readout").textContent = text;
}
