site_environment = {'IOGAUGE_BUILD_ROOT': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1'}
foreach group : ['SiteWide', 'Packing', 'OtherUsers']
  test('site-' + group, python, args: [files('site_test.py'), group], env: site_environment,
    depends: [product, run_workloads], timeout: 600)
endforeach
