// Orbiting and walking, by mouse, keys and touch.
import { Box3, MathUtils, type PerspectiveCamera, Ray, Spherical, Vector3 } from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { depth, lifted, scene, size, width } from "./scene";
import type { Terrain } from "./terrain";

const cell = Math.max(...scene.cell);
const EYE_HEIGHT = Math.max(1.7 * scene.metre, cell);
const PACE = Math.max(8 * EYE_HEIGHT, size / 100); // in a second
const SURROUNDINGS = 15; // in cells
const STEPS: Record<string, [sideways: number, forward: number, turn: number]> = {
  KeyW: [0, 1, 0],
  KeyS: [0, -1, 0],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  ArrowUp: [0, 1, 0],
  ArrowDown: [0, -1, 0],
  ArrowLeft: [0, 0, 1],
  ArrowRight: [0, 0, -1],
};

export class Navigation {
  isWalking = false;
  /** The keys that are down, by their codes. */
  readonly held = new Set<string>();
  private readonly orbit: OrbitControls;

  constructor(
    private readonly camera: PerspectiveCamera,
    private readonly terrain: Terrain,
    canvas: HTMLCanvasElement,
    private readonly moved: () => void,
  ) {
    camera.rotation.order = "YXZ";
    this.orbit = Object.assign(new OrbitControls(camera, canvas), {
      zoomToCursor: true,
      zoomSpeed: 2,
      keyPanSpeed: 25,
      screenSpacePanning: false,
      minDistance: 3 * cell,
      maxDistance: 12 * size,
      maxPolarAngle: 0.49 * Math.PI,
    });
    this.orbit.listenToKeyEvents(canvas);
    this.orbit.addEventListener("start", () => this.pivotOnTheGround());
    this.orbit.addEventListener("change", moved);
    canvas.addEventListener("keydown", ({ code, key }) => {
      this.held.add(code);
      if (!this.isWalking && "+=-".includes(key)) this.zoom(key === "-" ? 1.25 : 0.8);
      moved();
    });
    addEventListener("keyup", ({ code }) => this.held.delete(code));
    addEventListener("blur", () => this.held.clear());
    let last: PointerEvent | null = null;
    canvas.addEventListener("pointerdown", (event) => {
      last = event;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.isWalking && event.buttons && last?.pointerId === event.pointerId) {
        this.turn(event.clientX - last.clientX, event.clientY - last.clientY);
        last = event;
      }
    });
  }

  /** In radians, anticlockwise from the top of the DEM. */
  get heading(): number {
    return this.camera.rotation.y;
  }

  showAll(): void {
    this.frame(new Vector3(), new Vector3(width, lifted(scene.heights[1]), depth));
  }

  /** A design may be a small part of its DEM. */
  showChanges(): void {
    const corners = (scene.changes?.box ?? []).map(
      ([col, height, row]) => new Vector3(col * scene.cell[0], lifted(height), row * scene.cell[1]),
    );
    const box = new Box3().setFromPoints(corners).expandByScalar(SURROUNDINGS * cell);
    if (box.isEmpty() || box.min.distanceTo(box.max) > 0.7 * size) this.showAll();
    else this.frame(box.min, box.max);
  }

  faceNorth(): void {
    if (this.isWalking) this.camera.rotation.y = -scene.north;
    else this.placeCamera(Object.assign(this.offset(), { theta: -scene.north }));
    this.moved();
  }

  /** It starts at the place in the middle of the view, and ends looking down on where it got to. */
  walk(isWalking: boolean): void {
    if (isWalking === this.isWalking) return;
    this.isWalking = isWalking;
    this.orbit.enabled = !isWalking;
    if (isWalking) {
      this.pivotOnTheGround();
      this.camera.position.copy(this.orbit.target);
      this.camera.rotation.set(0, this.heading, 0);
    } else {
      this.orbit.target.copy(this.camera.position);
      this.placeCamera(new Spherical(size / 4, 1.05, this.heading));
    }
    this.moved();
  }

  /** Keeps the view where it is on the ground as heights are scaled. */
  exaggerate(factor: number): void {
    const rise = this.orbit.target.y * (factor - 1);
    this.orbit.target.y += rise;
    this.camera.position.y += rise;
  }

  advance(seconds: number): void {
    const { camera } = this;
    for (const [sideways, forward, turn] of this.isWalking
      ? [...this.held].flatMap((code) => (STEPS[code] ? [STEPS[code]] : []))
      : []) {
      const step = new Vector3(sideways, 0, -forward).applyAxisAngle(camera.up, this.heading);
      const next = camera.position.clone().addScaledVector(step, PACE * seconds);
      const isStuck = Number.isNaN(this.terrain.groundUnder(camera.position));
      if (isStuck || !Number.isNaN(this.terrain.groundUnder(next))) camera.position.copy(next);
      camera.rotation.y += 1.5 * turn * seconds;
      this.moved();
    }
    const eye = this.terrain.groundUnder(camera.position) + EYE_HEIGHT;
    if (camera.position.y < eye || (this.isWalking && !Number.isNaN(eye))) camera.position.y = eye;
    const clearance = this.isWalking
      ? 0
      : Math.min(camera.position.y - (eye || 0), this.offset().radius);
    camera.near = Math.max(clearance / 20, EYE_HEIGHT / 6);
    camera.far = 30 * size;
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld();
  }

  private frame(low: Vector3, high: Vector3): void {
    const half =
      Math.tan(MathUtils.degToRad(this.camera.fov / 2)) * Math.min(this.camera.aspect, 1.3);
    const radius = low.distanceTo(high) / 2;
    this.orbit.target.lerpVectors(low, high, 0.5);
    this.orbit.target.y -= 0.14 * Math.max(high.x - low.x, high.z - low.z);
    this.placeCamera(new Spherical((radius / half) * 1.02 + radius / 4, 0.98, 0.3 - scene.north));
  }

  private turn(across: number, down: number): void {
    const { rotation, fov } = this.camera;
    const perPixel = MathUtils.degToRad(fov) / innerHeight;
    rotation.set(
      MathUtils.clamp(rotation.x + down * perPixel, -1.4, 1.4),
      rotation.y + across * perPixel,
      0,
    );
    this.moved();
  }

  private zoom(factor: number): void {
    this.pivotOnTheGround();
    const offset = this.offset();
    offset.radius *= factor;
    this.placeCamera(offset);
  }

  private pivotOnTheGround(): void {
    const sight = new Ray(this.camera.position, this.camera.getWorldDirection(new Vector3()));
    this.orbit.target.copy(this.terrain.pick(sight) ?? this.orbit.target);
  }

  private offset(): Spherical {
    return new Spherical().setFromVector3(this.camera.position.clone().sub(this.orbit.target));
  }

  private placeCamera(offset: Spherical): void {
    this.camera.position.setFromSpherical(offset).add(this.orbit.target);
    this.orbit.update();
  }
}
