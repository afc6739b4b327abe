// What the plugin tells the page, and the flat frame in which the ground is drawn.
// In that frame x runs along the DEM's rows, z down its columns, and y up from its lowest height.

export interface Scene {
  title: string;
  tileset: string;
  cells: [number, number];
  cell: [number, number];
  transform: number[];
  decimals: number;
  north: number;
  heights: [number, number];
  interval: number;
  hasContours: boolean;
  zFactor: number;
  sign: number;
  metre: number;
  heightUnit: string;
  changes: {
    volumes: number[];
    allowances: string;
    unit: string;
    deepest: number;
    box: number[][] | null;
  } | null;
  colours: [number, string][];
  cutColour: string;
  fillColour: string;
  words: Record<string, string>;
}

export function element<Kind = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

export const scene: Scene = JSON.parse(element("scene").textContent);
export const [lastCol, lastRow] = scene.cells.map((count) => count - 1);
export const [width, depth] = [lastCol * scene.cell[0], lastRow * scene.cell[1]];
export const size = Math.max(width, depth);

/** What the sliders and switches are set to, as the shaders take it. */
export const shown = { exaggeration: { value: 1 }, after: { value: 1 }, cutFill: { value: 0 } };

export function lifted(height: number): number {
  return (height - scene.heights[0]) * scene.zFactor * shown.exaggeration.value;
}

export function onMap(x: number, z: number): [number, number] {
  const [east, a, b, north, c, d] = scene.transform;
  const [col, row] = [x / scene.cell[0] + 0.5, z / scene.cell[1] + 0.5];
  return [east + a * col + b * row, north + c * col + d * row];
}
