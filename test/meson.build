cmocka = dependency('cmocka', required: get_option('tests'))
pytest = find_program('pytest-3', 'pytest', required: get_option('tests'))
lzo = dependency('lzo2', required: get_option('tests'))
if not cmocka.found() or not lzo.found() or not pytest.found()
  subdir_done()
endif

fs = import('fs')

# Each unit/test_NAME.c is a cmocka program, and any other such file a test's or benchmark's driver.
foreach path : run_command('find', 'unit', 'live', 'bench', '-name', '*.c', check: true).stdout().split()
  probe = path == 'live/many_sources.c' ? bpf_skeleton.process(bpf_dir / 'exit/exit.bpf.c') : []
  executable(fs.stem(path), path, probe, dependencies: [ktrace_dep, cmocka, lzo],
    c_args: '-DTEST_DIR="@0@"'.format(meson.current_source_dir()),
    build_by_default: arch == 'x86_64') # some are written for it alone
endforeach

# Each fuzz/fuzz_NAME.c is a libFuzzer target, for a build with -Dc_args=-fsanitize=fuzzer-no-link.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  foreach path : run_command('find', 'fuzz', '-name', 'fuzz_*.c', check: true).stdout().split()
    executable(fs.stem(path), path, dependencies: ktrace_dep, link_args: '-fsanitize=fuzzer',
      c_args: '-Wno-missing-prototypes')
  endforeach
endif

foreach suite : ['unit', 'live', 'vm']
  test(suite, pytest, args: ['-q', '-rs', 'test' / suite], suite: suite,
    workdir: meson.project_source_root(), env: { 'KTRACE_BUILD': meson.project_build_root() },
    depends: ktrace, is_parallel: false, timeout: 1200)
endforeach
