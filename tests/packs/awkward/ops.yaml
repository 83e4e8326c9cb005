# Names that YAML, C++, Python or the generated code have other uses for, and text that could escape.
version: 1
package: awkward
ops:
  on: &plain
    signature: "(new, errno, /, *, NULL: float = 2, self: int = 1, htole32: bool = False)"
    dtypes: float32
    formula: |
      int = new * errno  # */ "quoted" ??/ \
      std = sin(int) * NULL
      path = std + self
      -path if htole32 else path
    doc: |
      Say "hi", 'bye' and """ to C:\new\u1234\*, /* then */ {{ 7 * 7 }} {% raw %} &lt; naïve ∑ 😀.

      <script>document.title = "ran"</script> and <img src=x onerror="document.title = 'ran'">

      % 100 -- {sub}`2`

      ```{raw} html
      <script>document.title = "ran"</script>
      ```

      ```{include} conf.py
      ```

      >>> print("```\\")
      ```\

      It ends with a backslash \
  template:
    <<: *plain
    signature: "(rows, tile, i, T, *, count: float = 1) -> (this, Step1)"
    formula: |
      this = sum(rows * tile) * count
      Step1 = cumulative_sum(i) + T * this
    gradient: none
    tolerance: {ulp: 4, absolute: 1e-4, reason: '<b>"sums" \ round</b>'}
  search:
    <<: *plain
    signature: (unix, main)
    formula: on(unix, main, self=0)
    gradient: none
  type:
    signature: (list, len)
    compose: search(list, len)
    doc: Take the names of Python's built-ins.
