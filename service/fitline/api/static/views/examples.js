// Made-up tables, the same on every visit.

/** Park and Miller's generator; twelve uniform draws make a nearly normal one. */
function generator(seed) {
  let state = seed;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const normal = () => Array.from({ length: 12 }, uniform).reduce((sum, u) => sum + u, -6);
  return { uniform, normal };
}

function csv(header, n, row) {
  const random = generator(20_240_131);
  return [header, ...Array.from({ length: n }, (_, i) => row(i, random).join(","))].join("\n");
}

export const EXAMPLES = [
  {
    name: "Braking",
    text: () =>
      csv("speed,distance", 40, (i, { normal }) => {
        const speed = 20 + 3 * i;
        return [speed, (0.25 * speed + 0.006 * speed ** 2 + 4 * normal()).toFixed(1)];
      }),
  },
  {
    name: "Standards",
    choices: { weights: { rule: "1/x^2" } },
    text: () =>
      csv("concentration,signal", 14, (i, { normal }) => {
        const amount = [1, 2, 5, 10, 20, 50, 100][i >> 1];
        return [amount, ((0.4 + 9.8 * amount) * (1 + 0.02 * normal())).toFixed(1)];
      }),
  },
  {
    name: "Ripples",
    choices: { kind: "lwlr" },
    text: () =>
      csv("position,height", 160, (_, { uniform, normal }) => {
        const x = 10 * uniform();
        return [x.toFixed(2), (2 + 0.3 * x + 0.6 * Math.sin(2.2 * x) + 0.16 * normal()).toFixed(2)];
      }),
  },
  {
    name: "Seasons",
    choices: { kind: "lwlr" },
    text: () =>
      csv("date,temperature", 146, (i, { normal }) => [
        new Date(Date.UTC(2023, 0, 1 + 5 * i)).toISOString().slice(0, 10),
        (11 - 9 * Math.cos((2 * Math.PI * (i - 3)) / 73) + 2 * normal()).toFixed(1),
      ]),
  },
  {
    name: "Rents",
    text: () =>
      csv("area,age,district,rent", 90, (i, { uniform, normal }) => {
        const [district, premium] = [
          ["centre", 260],
          ["harbour", 120],
          ["suburb", 0],
        ][i % 3];
        const area = Math.round(30 + 90 * uniform());
        const age = Math.round(60 * uniform());
        return [
          area,
          age,
          district,
          Math.round(250 + 9 * area - 2 * age + premium + 60 * normal()),
        ];
      }),
  },
];
