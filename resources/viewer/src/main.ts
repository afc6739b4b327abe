// Draws a frame only when something has changed.
import { PerspectiveCamera, Raycaster, Vector2, WebGLRenderer, Scene as World } from "three";
import { skyDome } from "./look";
import { Navigation } from "./navigation";
import { connect, fail, label, report, type Spot } from "./panel";
import { element } from "./scene";
import { Terrain } from "./terrain";

const LONGEST_STEP = 0.25; // in seconds, so that a slow frame is no leap

function show(canvas: HTMLCanvasElement, context: WebGL2RenderingContext): void {
  const renderer = new WebGLRenderer({ canvas, context });
  const camera = new PerspectiveCamera(45);
  const terrain = new Terrain(camera);
  const world = new World().add(terrain.group, skyDome());
  const navigation = new Navigation(camera, terrain, canvas, changed);
  let [isDue, isLoading, lastTime] = [false, true, 0];
  let pointer: Vector2 | null = null;

  function changed(): void {
    if (!isDue) {
      lastTime = performance.now();
      requestAnimationFrame(draw);
    }
    isDue = true;
    canvas.ariaBusy = "true";
  }

  function spotted(): Spot | null {
    const sight = new Raycaster();
    if (pointer) sight.setFromCamera(pointer, camera);
    terrain.probe = pointer && terrain.pick(sight.ray);
    if (!terrain.probe) return null;
    const { x, z } = terrain.probe;
    const [height, change] = terrain.at(x, z);
    return { x, z, height, change };
  }

  function draw(): void {
    isDue = false;
    navigation.advance(Math.min((performance.now() - lastTime) / 1000, LONGEST_STEP));
    report(navigation, spotted());
    terrain.update();
    renderer.render(world, camera);
    if (terrain.visibleTiles.size) canvas.dataset.stride = `${terrain.finestStride}`;
    canvas.ariaBusy = `${isDue || isLoading || terrain.loadProgress < 1}`;
  }

  function fit(): void {
    renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    renderer.setSize(innerWidth, innerHeight, false);
    camera.aspect = innerWidth / innerHeight;
    changed();
  }

  function point(event: PointerEvent): void {
    const isOver = event.type !== "pointerleave" || event.pointerType === "touch";
    const isDragging = event.type === "pointermove" && event.buttons > 0;
    const place = new Vector2(
      (2 * event.clientX) / innerWidth - 1,
      1 - (2 * event.clientY) / innerHeight,
    );
    pointer = isOver && !isDragging ? place : null;
    changed();
  }

  canvas.onpointermove = canvas.onpointerup = canvas.onpointerleave = point;
  addEventListener("resize", fit);
  terrain.addEventListener("needs-update", changed);
  terrain.addEventListener("load-error", () => fail("noServer"));
  terrain.addEventListener("tiles-load-end", () => {
    isLoading = false;
    changed();
  });
  fit();
  connect(navigation, changed);
  navigation.showChanges();
  canvas.focus();
}

label();
const canvas = element<HTMLCanvasElement>("view");
const context = canvas.getContext("webgl2", { antialias: true });
if (context) show(canvas, context);
else fail("noWebGl");
